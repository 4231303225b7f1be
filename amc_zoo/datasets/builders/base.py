"""What the TFDS builders share: their features, random access, and a fast reader."""

import contextlib
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds

from amc_zoo.datasets.frames import CHUNK_SAMPLE_COUNT, Frames, concatenate_chunks
from amc_zoo.datasets.snr_range import ANY_SNR, SnrRange, find_snr_config
from amc_zoo.dsp.arrays import Array, to_iq
from amc_zoo.errors import InputError

SPLITS = ("train", "validation", "test")
_ELEMENT_PRESERVING = re.compile("Batch|Unbatch|Shuffle|Repeat|Prefetch|Cache|Take|Skip|Options|Filter|Shard")
type Examples = Iterator[tuple[int, dict[str, Any]]]


class FrameSource(Sequence[dict[str, Any]]):
    """Random access to the examples of a split, as `tfds.data_source` returns it."""

    def __init__(self, frames: Frames) -> None:
        self.frames = frames

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, index: Any) -> Any:
        assert self.frames.snr is not None
        return {"iq": self.frames.iq[index], "label": self.frames.known_labels[index], "snr": self.frames.snr[index]}


class FrameBuilder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """The base of the package's builders. Its datasets carry their label names, for `find_label_names`."""

    VERSION = tfds.core.Version("1.0.0")
    citation: ClassVar[str | None] = None

    def __init__(self, *, file_format: Any = None, **kwargs: Any) -> None:
        # `tfds.data_source` requests ArrayRecord for random access, which `as_data_source` provides from TFRecord.
        if file_format is not None and tfds.core.FileFormat.from_value(file_format).value not in (
            "tfrecord",
            "array_record",
        ):
            raise InputError(f"file_format must be tfrecord; got {file_format}")
        super().__init__(**kwargs)

    def as_data_source(self, split: Any = None, *, decoders: Any = None, **_: Any) -> Any:
        if decoders is not None:
            raise InputError("decoders is not supported by the data sources of amc_zoo")
        if split is None:
            return {name: self.as_data_source(name) for name in self.info.splits}
        if isinstance(split, list | tuple):
            return [self.as_data_source(name) for name in split]
        return FrameSource(concatenate_chunks(read_split(self, split)))

    def as_dataset(self, *args: Any, **kwargs: Any) -> Any:
        result = super().as_dataset(*args, **kwargs)
        datasets = result.values() if isinstance(result, dict) else result if isinstance(result, list) else [result]
        for dataset in datasets:
            if hasattr(dataset, "element_spec"):
                dataset.label_names = tuple(self.info.features["label"].names)
        return result


def find_label_names(data: Any) -> tuple[tuple[str, ...], bool]:
    """Return the label names of the TFDS set that a `tf.data` pipeline starts from, and whether it may change labels.

    The names are empty for any other data.
    """
    may_be_relabelled = False
    while not hasattr(data, "label_names"):
        # TensorFlow has no public accessor for the input of a transformation.
        inputs = data._inputs() if hasattr(data, "_inputs") else []
        if len(inputs) != 1:
            return (), False
        may_be_relabelled |= not _ELEMENT_PRESERVING.search(type(data).__name__)
        data = inputs[0]
    return data.label_names, may_be_relabelled


def create_dataset_info(builder: FrameBuilder, classes: Sequence[str], length: int) -> tfds.core.DatasetInfo:
    """Describe the features `iq`, `label` and `snr`."""
    features = {
        "iq": tfds.features.Tensor(shape=(length, 2), dtype=np.float32, encoding=tfds.features.Encoding.BYTES),
        "label": tfds.features.ClassLabel(names=list(classes)),
        "snr": np.float32,
    }
    return tfds.core.DatasetInfo(
        builder=builder,
        description=builder.__doc__,
        features=tfds.features.FeaturesDict(features),
        citation=builder.citation,
        supervised_keys=("iq", "label"),
    )


def create_examples(cells: Iterable[tuple[Array, int, float]]) -> Examples:
    """Convert (complex frames, label, SNR) cells to TFDS examples."""
    frames = ({"iq": iq, "label": label, "snr": snr} for signal, label, snr in cells for iq in to_iq(signal))
    return enumerate(frames)


def find_builder(name: str, data_dir: str | None = None) -> tfds.core.DatasetBuilder:
    """Return the builder of a TFDS name, without generating its data."""
    try:
        builder = tfds.builder(name, data_dir=data_dir)
    except (tfds.core.DatasetNotFoundError, ValueError, TypeError) as error:
        raise InputError(
            f"{name!r} is neither a file, a directory nor a data set; `amc-zoo list` shows them"
        ) from error
    if not {"iq", "label", "snr"} <= set(builder.info.features.keys()):
        raise InputError(f"the data set {name!r} does not have the features iq, label and snr")
    return builder


def prepare_builder(
    name: str, data_dir: str | None = None, snr: SnrRange = ANY_SNR, manual_dir: str | None = None
) -> tfds.core.DatasetBuilder:
    """Return the builder of a TFDS name, and generate its data on first use: if possible, only that within `snr`."""
    builder = find_builder(name, data_dir)
    if builder.info.config_name == "all" and snr != ANY_SNR:
        builder = tfds.builder(f"{builder.name}/{find_snr_config(builder.builder_configs, snr)}", data_dir=data_dir)
    if not builder.is_prepared():
        config = tfds.download.DownloadConfig(manual_dir=manual_dir, try_download_gcs=False)
        with contextlib.redirect_stdout(sys.stderr):
            builder.download_and_prepare(download_config=config)
    return builder


def read_split(builder: tfds.core.DatasetBuilder, split: str) -> Iterator[Frames]:
    """Read a prepared split, or a slice of one, in chunks. Parsing batches is much faster than parsing examples."""
    import tensorflow as tf

    info, features = builder.info, builder.info.features
    name, length = info.full_name.rpartition("/")[0], features["iq"].shape[0]
    try:
        parts = info.splits[split].file_instructions
    except (KeyError, ValueError, AssertionError) as error:
        raise InputError(f"{name} has no split {split!r}; it has {', '.join(info.splits)}") from error
    shards = (
        tf.data.TFRecordDataset(part.filename, buffer_size=2**22).skip(part.skip).take(part.take) for part in parts
    )
    for batch in chain.from_iterable(shard.batch(CHUNK_SAMPLE_COUNT // 4 // length) for shard in shards):
        parsed = tf.io.parse_example(batch, features.tf_example_spec)
        iq = tf.io.decode_raw(parsed["iq"], tf.float32).numpy().reshape(-1, length, 2)
        yield Frames(iq, parsed["label"].numpy(), tuple(features["label"].names), parsed["snr"].numpy(), name=name)
