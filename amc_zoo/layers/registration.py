"""Registration of the package's layers and models for `.keras` files."""

import keras


def register_serializable[Saveable: type](cls: Saveable) -> Saveable:
    """Register a class as `amc_zoo>ClassName`. Stored files contain that name, so the class cannot be renamed."""
    keras.saving.register_keras_serializable("amc_zoo")(cls)
    return cls
