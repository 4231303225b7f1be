"""Recurrent layers without cuDNN, whose operators neither TFLite nor a CPU can run."""

from collections.abc import Iterator
from contextlib import contextmanager

import keras


@contextmanager
def disable_cudnn(model: keras.Model) -> Iterator[None]:
    """Make a model's recurrent layers use portable operators within the block, even if a GPU is visible."""
    settings = [(layer, layer.use_cudnn) for layer in _list_nested_layers(model) if hasattr(layer, "use_cudnn")]
    for layer, _ in settings:
        layer.use_cudnn = False
    try:
        yield
    finally:
        for layer, use_cudnn in settings:
            layer.use_cudnn = use_cudnn


def _list_nested_layers(model: keras.Model) -> list[keras.Layer]:
    """`Model.layers` omits the layers inside a wrapper such as `Bidirectional`, or inside a user's own layer."""
    layers = [model]
    for layer in layers:
        for value in vars(layer).values():
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, keras.Layer) and item not in layers:
                    layers.append(item)
    return layers
