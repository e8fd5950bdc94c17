"""A Numba pipeline that optimises and emits machine code once for each entry point.

Numba does both for every function, and again for each of its callers, which takes twice as long.
Here a callee stays LLVM IR until it is linked into a kernel that Python calls.
"""

from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar

from numba.core import untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numba.core.types.misc import unliteral

from syntagma.core.jit.numba_internals.cache import ChecksummedCache

_WRAPPER_PREFIX = "_ZN7cpython"
# These serve language features that no kernel uses.
_SKIPPED_PASSES = {
    untyped_passes.WithLifting,
    untyped_passes.RewriteSemanticConstants,
    untyped_passes.InlineInlinables,
    untyped_passes.FindLiterallyCalls,
    untyped_passes.LiteralUnroll,
    untyped_passes.LiteralPropagationSubPipelinePass,
}


def create_entry_dispatcher(
    function: Callable[..., Any], options: dict[str, Any], cache_path: Path | None
) -> Any:
    """Return a dispatcher that Python can call. Its cache files start with `cache_path`."""
    options = options | {"nopython": True, "no_cfunc_wrapper": True}
    dispatcher = CPUDispatcher(function, targetoptions=options, pipeline_class=_KernelCompiler)
    if cache_path:
        dispatcher._cache = ChecksummedCache(cache_path)
    return dispatcher


def create_callee_dispatcher(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """Return a dispatcher that only kernels can call."""
    options = options | {"nopython": True, "no_cfunc_wrapper": True, "no_cpython_wrapper": True}
    return _CalleeDispatcher(function, targetoptions=options, pipeline_class=_KernelCompiler)


class _CalleeDispatcher(CPUDispatcher):
    def get_call_template(self, args: tuple[Any, ...], kws: dict[str, Any]) -> Any:
        # Numba would compile a specialisation for each constant argument.
        return super().get_call_template(tuple(map(unliteral, args)), kws)


class _KernelCompiler(Compiler):
    # Building the list of passes takes longer than running it on a small function.
    _pass_managers: ClassVar[list[Any]] = []

    def define_pipelines(self) -> list[Any]:
        if not self._pass_managers:
            [manager] = super().define_pipelines()
            manager.passes = [entry for entry in manager.passes if entry[0] not in _SKIPPED_PASSES]
            manager.finalize()
            self._pass_managers.append(manager)
        return self._pass_managers

    def compile_extra(self, func: Callable[..., Any]) -> Any:
        # This also defers Numba's own callees, such as `np.zeros`. The compiler lock is held.
        codegen = self.state.targetctx.codegen()
        previous_class, codegen._library_class = codegen._library_class, _DeferredLibrary
        try:
            return super().compile_extra(func)
        finally:
            codegen._library_class = previous_class


class _DeferredLibrary(JITCodeLibrary):
    """An LLVM module that is compiled only if the address of one of its functions is requested."""

    _is_compiled = False

    @property
    def codegen(self) -> Any:
        # Without machine code, there is no global variable to point at the Python environment.
        return self._codegen if self._is_compiled else SimpleNamespace(set_env=lambda *_: None)

    def get_pointer_to_function(self, name: str) -> Any:
        self._ensure_finalized()
        if not self._is_compiled and any(
            name == each.name for each in self.get_defined_functions()
        ):
            self._compile_module()
        return super().get_pointer_to_function(name) if self._is_compiled else 0

    def _compile_module(self) -> None:
        for function in self.get_defined_functions():
            if function.name.startswith(_WRAPPER_PREFIX):  # It only unboxes the arguments.
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")
        manager, builder = self._codegen._module_pass_manager()
        manager.run(self._final_module, builder)
        super()._finalize_final_module()
        self._is_compiled = True

    def _optimize_functions(self, module: Any) -> None:
        """Prune reference counting early, since it would block the vectorisation of loops."""
        module.data_layout = self._codegen._data_layout
        functions = list(module.functions)
        if any(function.name == "NRT_incref" for function in functions):
            for function in functions:
                if not function.is_declaration and not function.name.startswith(_WRAPPER_PREFIX):
                    manager, builder = self._codegen._function_pass_manager()
                    manager.run(function, builder)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
