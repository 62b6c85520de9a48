"""A small U-Net on NumPy alone. Tools/training holds its trainable twin."""

from functools import cache

import numpy as np

from lvtrack.observation import WEIGHTS

_INSIDE = np.s_[1:-1, :, 1:-1]


class Network:
    """Each layer is a matrix (inputs + 1, outputs) whose last row is the bias. With `wraps`, rows form a circle."""

    def __init__(self, layers: dict[str, np.ndarray], wraps: bool) -> None:
        self._layers = {name: matrix.astype(np.float32) for name, matrix in layers.items()}
        self._levels = sum(name.startswith("enter") for name in layers)
        self._wraps = wraps
        self._biases: dict[tuple[str, int], np.ndarray] = {}
        self.stride = 2 ** (self._levels - 1)

    def __call__(self, channels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Input (n, rows, columns, channels), sized in multiples of `stride`, to output maps and logits (n, bins)."""
        skips, padded = [], _padded(channels.shape[1], len(channels), *channels.shape[2:])
        padded[_INSIDE] = channels.swapaxes(0, 1)
        for level in range(self._levels):
            padded = self._convolve(f"down.{level}", self._convolve(f"enter.{level}", padded, 2 if level else 1))
            skips.append(padded)
        padded[_INSIDE] += self._dense("context", _mean(padded[_INSIDE]))
        maps = self._convolve(f"up.{self._levels - 1}", padded)[_INSIDE]
        logits = self._dense("logits", np.maximum(self._dense("summary", _mean(maps)), 0))[:, 0]
        for level in reversed(range(self._levels - 1)):
            skip = skips[level][_INSIDE]
            row_pairs = skip.reshape(len(maps), 2, *skip.shape[1:])
            row_pairs += self._dense(f"narrow.{level}", maps).repeat(2, axis=2)[:, None]
            maps = self._convolve(f"up.{level}", skips[level])[_INSIDE]
        return self._dense("maps", maps).swapaxes(0, 1), logits

    def _dense(self, name: str, values: np.ndarray) -> np.ndarray:
        """Of values (..., m, inputs). The bias is laid out m times, since NumPy is slow along short axes."""
        result, key = values @ self._layers[name][:-1], (name, values.shape[-2])
        if key not in self._biases:
            self._biases[key] = self._layers[name][-1:].repeat(key[1], axis=0)
        result += self._biases[key]
        return result

    def _convolve(self, name: str, padded: np.ndarray, stride: int = 1) -> np.ndarray:
        """3 x 3 convolution and rectifier, as a matrix product for each row."""
        if self._wraps:
            padded[0], padded[-1] = padded[-2], padded[1]
        rows, count, columns, width = padded[_INSIDE][::stride, :, ::stride].shape
        # With each column's triples of pixels laid one under another, the patches overlap and need no copy.
        row, image, column, item = padded.strides
        shape, steps = (count, columns, len(padded), 3 * width), (image, column * stride, row, item)
        triples = np.ndarray(shape, np.float32, padded, strides=steps).copy()
        _, column, row, item = triples.strides
        patches = np.ndarray((rows, count * columns, 9 * width), np.float32, triples, 0, (row * stride, column, item))
        sums = self._dense(name, patches).reshape(rows, count, columns, -1)
        result = _padded(*sums.shape)
        np.maximum(sums, result[0, :, 1:-1].copy(), out=result[_INSIDE])  # Six times as fast as against a lone 0.
        return result


def _padded(rows: int, count: int, columns: int, width: int) -> np.ndarray:
    """Maps as the layers keep them: rows first, and with a border of zeros."""
    return np.zeros((rows + 2, count, columns + 2, width), np.float32)


def _mean(maps: np.ndarray) -> np.ndarray:
    """(n, 1, channels) of each image."""
    return maps.mean(axis=0).mean(axis=1, keepdims=True)


@cache
def load(name: str) -> Network:
    """By the name of its file in `weights/`."""
    with np.load(WEIGHTS / f"{name}.npz") as layers:
        return Network(dict(layers), wraps=name.startswith("lines"))
