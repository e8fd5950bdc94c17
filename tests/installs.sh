#!/usr/bin/env bash
# Installs the project with unlocked dependencies into clean environments outside the checkout, and
# runs every demo there with the package read-only: from a wheel, and from the last commit's git URL.
# With --quick, only the wheel and two demos.
set -euo pipefail
checkout="$(cd "$(dirname "$0")/.." && pwd)"
scratch="$(mktemp -d)"
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
cd "$scratch"

"$checkout/.uv/bin/uv" build --quiet --wheel --out-dir dist "$checkout"
sources=(dist/*.whl)
if [ "${1:-}" = --quick ]; then
  demos="automaton handwriting"
else
  demos="$(python -c 'from syntagma.core.registry import DEMOS; print(*DEMOS)')"
  sources+=("git+file://$checkout@$(git -C "$checkout" rev-parse HEAD)")
fi

for source in "${sources[@]}"; do
  directory="$(mktemp -d -p "$scratch")"
  python -m venv "$directory/env"
  "$directory/env/bin/pip" install --quiet "$source"
  package="$(echo "$directory"/env/lib/*/site-packages/syntagma)"
  chmod -R a-w "$package"
  touch "$directory/installed"
  for demo in $demos; do
    (cd "$directory" && NUMBA_CACHE_DIR="$directory/cache" env/bin/syntagma demo "$demo" > /dev/null)
    test -s "$directory/syntagma-demo-$demo.html"
    echo "$source: $demo works"
  done
  # Permissions do not bind root, so also check that nothing was written.
  test -z "$(find "$package" -newer "$directory/installed")"
done
