"""The trained self-organizing map."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Unpack

import numpy as np

from syntagma.core.arrays import Float32Array, Float64Array, Int64Array
from syntagma.core.errors import InputError, format_count, format_values
from syntagma.core.io.files import FilePath
from syntagma.core.io.tables import format_csv
from syntagma.core.linalg import limit_blas_threads
from syntagma.core.metrics import compute_accuracy
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.parallel import split_range
from syntagma.core.progress import Progress
from syntagma.core.results import Metrics, ResultTable
from syntagma.core.validation import flatten_paths
from syntagma.maps import report
from syntagma.maps.algorithms import clustering
from syntagma.maps.algorithms.bmu_search import NO_CELL, Matches, Points
from syntagma.maps.algorithms.encoding import Encoding
from syntagma.maps.algorithms.imputation import estimate_features
from syntagma.maps.algorithms.scaling import Scaling
from syntagma.maps.algorithms.unit_statistics import UnitStatistics, compute_errors
from syntagma.maps.dataset import Data, find_columns, index_columns, is_missing
from syntagma.maps.grid import MAX_SIDE, Grid
from syntagma.maps.io import serialisation
from syntagma.maps.io.columns import Roles
from syntagma.maps.io.completion import complete_frame, complete_table
from syntagma.maps.io.converters import DataLike, convert_to_data, convert_to_frame
from syntagma.maps.io.readers import ReadOptions, Schema, read_columns
from syntagma.model import Exporters, Model, ModelContents
from syntagma.report import Page

ImputeOption = Annotated[bool, "Print the table, with its missing values filled in."]

_VALUES_PER_BLOCK = 1 << 22


class MapPredictions(ResultTable):
    def format_column(self, column: str) -> Iterable[str]:
        if column != "cell":
            return super().format_column(column)
        return (f"{cell[0]},{cell[1]}" if cell else "" for cell in self[column])


@dataclass(eq=False, repr=False)
class Map(Model):
    """A trained self-organizing map, as `learn` and `syntagma.load` return it.

    Attributes
    ----------
    weights : ndarray of shape (grid rows, grid columns, features)
        The codebook vectors, in the units of the data. A category's weight is a fraction of rows.
    columns : list of str
        The feature names. A categorical column has a feature ``column=category`` per category.
    left_out : dict of str to str
        For each other column of the training table, the reason why it is not a feature.
    """

    weights: Float64Array
    grid: Grid
    encoding: Encoding
    has_names: bool
    left_out: dict[str, str]
    scaling: Scaling
    standardised: bool
    method: str
    _statistics: UnitStatistics | Callable[[], UnitStatistics]

    stored_kind = "map"
    format_version = 2

    @property
    def columns(self) -> list[str]:
        return self.encoding.feature_names

    def read(
        self, *sources: FilePath, impute: ImputeOption = False, **options: Unpack[ReadOptions]
    ) -> Data:
        """Read this map's feature, label and id columns from tables.

        Parameters
        ----------
        *sources : str or path-like
            The files, concatenated by column name.
        impute : bool, default=False
            Also keep the columns that are not features, so that `impute` returns the whole table.
        label, id : str, optional
            The label and id columns, by default those of the training table.
        ignore, use : sequence of str, optional
            Columns to exclude, or the only ones to read as features.
        categorical : sequence of str, optional
            Columns to read as categories, by default those of the training table.
        decimal : {".", ","}, optional
            The decimal mark. By default it is inferred.
        header : bool, optional
            Whether the first row names the columns. By default it is inferred.
        encoding : str, optional
            The text encoding, such as `cp1252`. By default, it is detected.

        Returns
        -------
        Data
            The input for `predict` or `evaluate`.
        """
        schema = Schema(self._resolve_roles, self.encoding.categorical_names, impute)
        return read_columns(flatten_paths(sources), options, schema)

    def predict(self, rows: DataLike) -> Int64Array:
        """Find each row's best-matching unit (BMU).

        Parameters
        ----------
        rows : Data, array-like, DataFrame or word space
            The rows. Named columns are matched by name, others by position.

        Returns
        -------
        ndarray of shape (len(rows), 2)
            The grid row and column of each BMU, or -1 and -1 if all values are missing.
        """
        return self._unravel_cells(self._match_rows(self._convert_rows(rows)).best)

    def impute(self, rows: DataLike) -> Any:
        """Fill in the missing values of the map's columns, from the cells nearest to each row.

        Parameters
        ----------
        rows : Data, array-like or DataFrame
            The rows, which are not modified.

        Returns
        -------
        ndarray or DataFrame
            The completed rows: an array for an array, and otherwise a DataFrame.
        """
        import pandas as pd

        data = self._convert_rows(rows)
        estimates = self._estimate_values(data)
        if (frame := convert_to_frame(rows)) is not None:
            return complete_frame(frame, data, estimates, self.encoding)
        if isinstance(rows, Data):
            return pd.DataFrame(complete_table(data, estimates, self.encoding))
        return np.where(np.isnan(data.values), estimates, data.values)

    def predict_rows(self, rows: DataLike, *, impute: ImputeOption = False) -> ResultTable:
        data = self._convert_rows(rows)
        if impute:
            return complete_table(data, self._estimate_values(data), self.encoding)
        matches = self._match_rows(data)
        bmus = matches.best.tolist()
        # NO_CELL indexes the extra last entry of both lists.
        labels = [*self.statistics.labels, ""]
        positions = [*map(tuple, self._unravel_cells(np.arange(len(self.grid))).tolist()), None]
        return MapPredictions(
            cell=[positions[cell] for cell in bmus],
            id=data.ids,
            distance=np.where(matches.best == NO_CELL, None, matches.distance * self.scaling.unit),  # type: ignore[call-overload]
            label=[labels[cell] or None for cell in bmus] if any(labels) else None,
        )

    def evaluate(self, rows: DataLike, labels: Iterable[object] | None = None) -> Metrics:
        """Measure how well the map fits `rows`.

        Parameters
        ----------
        rows : Data, array-like, DataFrame or word space
            The test rows.
        labels : iterable, optional
            Each row's class, replacing any labels in `rows`.

        Returns
        -------
        dict
            ``quantisation_error``, ``topographic_error``, ``rows`` and, if both the map and the
            rows have labels, ``accuracy``.
        """
        data = self._convert_rows(rows).replace_labels(labels)
        matches = self._match_rows(data)
        has_bmu = matches.best != NO_CELL
        if not has_bmu.any():
            raise InputError("every value is missing")
        quantisation, topographic = compute_errors(matches, self.grid, self.scaling.unit)
        metrics: Metrics = {"quantisation_error": quantisation, "topographic_error": topographic}
        if data.labels and any(self.statistics.labels):
            expected = np.array(data.labels, object)
            missing_markers = list(filter(is_missing, set(data.labels)))
            mask = has_bmu & ~np.isin(expected, missing_markers)
            if mask.any():
                predicted = np.array(self.statistics.labels, object)[matches.best[mask]]
                metrics["accuracy"] = compute_accuracy(expected[mask], predicted)
        return metrics | {"rows": int(has_bmu.sum())}

    @property
    def statistics(self) -> UnitStatistics:
        """Computed on first use, since it costs a pass over the training rows; frees those rows."""
        if not isinstance(self._statistics, UnitStatistics):
            self._statistics = self._statistics()
        return self._statistics

    @property
    def hits(self) -> Int64Array:
        """Each cell's number of training rows."""
        return self.statistics.hits.reshape(self.weights.shape[:2])

    @cached_property
    def u_matrix(self) -> Float64Array:
        """Each cell's mean distance to its neighbours."""
        distances = clustering.compute_u_matrix(self.scaled_weights, self.grid) * self.scaling.unit
        return distances.reshape(self.weights.shape[:2])

    @cached_property
    def clusters(self) -> Int64Array:
        """Each cell's cluster, numbered from 1 by falling count of rows."""
        clusters = clustering.cluster_cells(
            self.scaled_weights, self.statistics.hits, balanced=not self.encoding.is_identity
        )
        return clusters.reshape(self.weights.shape[:2])

    @cached_property
    def scaled_weights(self) -> Float32Array:
        """The weights with shape (cells, features), in the space where distances are measured."""
        scores = self.encoding.convert_to_scores(self.weights.reshape(len(self.grid), -1))
        return self.scaling.apply(scores).astype(np.float32)

    def _convert_rows(self, rows: DataLike) -> Data:
        """Convert `rows`, and select the map's columns."""
        frame, names = convert_to_frame(rows), self.encoding.names
        roles: Roles = {}
        if frame is not None and list(frame.columns) != [*range(len(names))]:
            roles = self._resolve_roles(list(map(str, frame.columns)), None)
        data = convert_to_data(
            rows if frame is None else frame, roles, self.encoding.categorical_names
        )
        return data.validate().align_columns(names, self.has_names)

    def _resolve_roles(self, header: Sequence[str], file: str | None) -> Roles:
        """Return the map's feature, label and id columns, as `header` spells them."""
        if not self.has_names:
            return {}
        indices = index_columns(header, [*self.encoding.names, *self.left_out])
        name_by_role = {
            role: header[indices[name]]
            for name, role in reversed(self.left_out.items())
            if name in indices
        }
        features = [header[column] for column in find_columns(indices, self.encoding.names, file)]
        return Roles(use=features, label=name_by_role.get("label"), id=name_by_role.get("id"))

    def _iterate_points(self, data: Data) -> Iterator[Points]:
        values = data.recode_categories(self.encoding.categories)
        block_size = max(1, _VALUES_PER_BLOCK // self.weights.shape[2])
        with Progress("Matching rows", len(values)) as progress:
            for rows in split_range(len(values), block_size):
                yield Points.from_values(values[rows], self.scaling, self.encoding)
                progress.advance(rows.stop - rows.start)

    def _match_rows(self, data: Data) -> Matches:
        with limit_blas_threads():
            blocks = [points.match(self.scaled_weights) for points in self._iterate_points(data)]
        return Matches(*map(np.concatenate, zip(*blocks, strict=True)))

    def _estimate_values(self, data: Data) -> Float64Array:
        """Return an estimate of every value, as a number or an index into the map's categories."""
        weights, hits = self.scaled_weights, self.statistics.hits
        with limit_blas_threads():
            blocks = [
                self.encoding.decode(self.scaling.invert(estimate_features(points, weights, hits)))
                for points in self._iterate_points(data)
            ]
        return np.concatenate(blocks)

    def _unravel_cells(self, cells: Int64Array) -> Int64Array:
        positions = np.column_stack(np.divmod(cells, self.grid.column_count))
        return np.where(cells[:, None] == NO_CELL, NO_CELL, positions)

    def summary(self) -> str:
        features = format_count(len(self.encoding.names), "column")
        features += f" ({format_values(self.encoding.names, 20)})" if self.has_names else ""
        excluded = f"; left out {format_values(self.left_out)}" if self.left_out else ""
        return (
            f"{self.grid} map of {format_count(int(self.hits.sum()), 'row')} "
            f"and {features}{excluded}"
        )

    def describe(self) -> Page:
        return report.build_page(self._build_report_data())

    def get_exporters(self) -> Exporters:
        return {"csv": lambda: format_csv(*report.build_cell_table(self._build_report_data()))}

    def _build_report_data(self) -> report.ReportData:
        return report.ReportData(
            grid=self.grid,
            weights=self.weights.reshape(len(self.grid), -1),
            scaled_weights=self.scaled_weights,
            encoding=self.encoding,
            scaling=self.scaling,
            left_out=self.left_out,
            standardised=self.standardised,
            method=self.method,
            statistics=self.statistics,
            u_matrix=self.u_matrix.ravel(),
            clusters=self.clusters.ravel(),
        )

    def store(self) -> ModelContents:
        settings, arrays = serialisation.store_encoding(self.encoding)
        settings |= serialisation.store_statistics(self.statistics) | {
            "hexagonal": self.grid.hexagonal,
            "has_names": self.has_names,
            "left_out": list(self.left_out.items()),
            "unit": self.scaling.unit,
            "standardised": self.standardised,
            "method": self.method,
        }
        return settings, arrays | {
            "weights": self.weights,
            "hits": self.statistics.hits,
            "row_numbers": self.statistics.row_numbers,
            "centre": self.scaling.centre,
            "spread": self.scaling.spread,
        }

    @classmethod
    def restore(cls, stored: ModelState) -> Map:
        encoding = serialisation.restore_encoding(stored)
        left_out = stored.get_setting("left_out", list)
        check_integrity(
            all(
                isinstance(pair, list) and list(map(type, pair)) == [str, str] for pair in left_out
            ),
            "its columns are malformed",
        )
        feature_count = len(encoding.feature_names)
        weights = stored.get_array("weights", np.float64, (None, None, feature_count))
        grid = Grid(weights.shape[0], weights.shape[1], stored.get_setting("hexagonal", bool))
        check_integrity(
            weights.size > 0 and grid.longer_side <= MAX_SIDE, "its size is out of range"
        )
        scaling = Scaling(
            stored.get_array("centre", np.float64, (feature_count,)),
            stored.get_array("spread", np.float64, (feature_count,), minimum=1e-300),
            stored.get_setting("unit", float),
        )
        scores = encoding.convert_to_scores(weights.reshape(-1, feature_count))
        with np.errstate(over="ignore"):
            check_integrity(
                np.abs(scaling.apply(scores)).max() < 1e9, "its weights do not fit its scale"
            )
        return cls(
            weights=weights,
            grid=grid,
            encoding=encoding,
            has_names=stored.get_setting("has_names", bool),
            left_out=dict(left_out),
            scaling=scaling,
            standardised=stored.get_setting("standardised", bool),
            method=stored.get_setting("method", str),
            _statistics=serialisation.restore_statistics(stored, len(grid)),
        )
