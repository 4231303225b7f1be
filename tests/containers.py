"""Writers of each file format, from its specification and independent of the readers.

A recording writer takes a directory and int16 (sample_count, 2). A frame writer takes a directory, complex64 frames
and their class names. Each returns the path to open.
"""

import base64
import gzip
import io
import json
import lzma
import pickle
import struct
import tarfile
import zipfile
import zlib
from functools import partial

import h5py
import numpy as np
import scipy.io
import soundfile

RATE, FREQUENCY = 48_000, 145_800_000


def write_bytes(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def encode_chunk(name, content, size=None):
    return name + struct.pack("<I", len(content) if size is None else size) + content + bytes(len(content) % 2)


def encode_wav(*chunks, magic=b"RIFF", first=b""):
    header = encode_chunk(b"fmt ", struct.pack("<HHIIHH", 1, 2, RATE, 4 * RATE, 4, 16))
    return encode_chunk(magic, b"WAVE" + first + header + b"".join(chunks))


def write_wav(directory, pairs, size=None, before=b"", after=b""):
    return write_bytes(directory / "a.wav", encode_wav(before, encode_chunk(b"data", pairs.tobytes(), size), after))


def write_rf64(directory, pairs):
    sizes = encode_chunk(b"ds64", struct.pack("<QQQI", 0, pairs.nbytes, len(pairs), 0))
    chunks = encode_chunk(b"data", pairs.tobytes(), 2**32 - 1), encode_chunk(b"LIST", b"x" * 400)
    return write_bytes(directory / "a.wav", encode_wav(*chunks, magic=b"RF64", first=sizes))


def write_kiwi(directory, pairs):
    parts = np.split(pairs, range(512, len(pairs), 512))
    chunks = (encode_chunk(b"kiwi", bytes(10)) + encode_chunk(b"data", part.tobytes()) for part in parts)
    return write_bytes(directory / f"20240115T120000Z_{FREQUENCY}_site_iq.wav", encode_wav(*chunks))


def write_audio(directory, pairs, name, subtype, container=None):
    soundfile.write(directory / name, pairs / 2**15, RATE, subtype, format=container)
    return directory / name


def write_sdriq(directory, pairs, bit_count=16):
    header = struct.pack("<IQQII", RATE, FREQUENCY, 0, bit_count, 0)
    values = pairs if bit_count == 16 else pairs.astype("<i4") * 256
    return write_bytes(directory / "a.sdriq", header + struct.pack("<I", zlib.crc32(header)) + values.tobytes())


def encode_metadata(captures=({},), annotations=(), **fields):
    fields = {"datatype": "ci16_le", "version": "1.2.0", "sample_rate": RATE, **fields}
    captures = [{"sample_start": 0, "frequency": FREQUENCY, **capture} for capture in captures]
    fields, *entries = (
        {f"core:{key}": value for key, value in entry.items()} for entry in (fields, *captures, *annotations)
    )
    return json.dumps(
        {"global": fields, "captures": entries[: len(captures)], "annotations": entries[len(captures) :]}
    ).encode()


def write_sigmf(directory, pairs, data_name="a.sigmf-data", **fields):
    write_bytes(directory / data_name, pairs if isinstance(pairs, bytes) else pairs.tobytes())
    return write_bytes(directory / "a.sigmf-meta", encode_metadata(**fields))


def write_sigmf_with_headers(directory, pairs):
    half = len(pairs) // 2
    captures = [{"sample_start": 7000.0 + start, "header_bytes": size} for start, size in ((0, 6), (half, 10))]
    content = b"\x7f" * 6 + pairs[:half].tobytes() + b"\x7f" * 10 + pairs[half:].tobytes() + b"\x7f" * 12
    write_sigmf(directory, content, "a.bin", captures=captures, dataset="a.bin", offset=7000, trailing_bytes=12)
    return directory / "a.bin"


def write_archive(directory, pairs, suffix=""):
    members, buffer = {"a/a.sigmf-meta": encode_metadata(), "a/a.sigmf-data": pairs.tobytes()}, io.BytesIO()
    with zipfile.ZipFile(buffer, "w") if suffix == ".zip" else tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in members.items():
            if suffix == ".zip":
                archive.writestr(name, content, zipfile.ZIP_DEFLATED)
            else:
                (member := tarfile.TarInfo(name)).size = len(content)
                archive.addfile(member, io.BytesIO(content))
    return write_bytes(directory / f"a.sigmf{suffix}", (lzma.compress if suffix == ".xz" else bytes)(buffer.getvalue()))


def write_array(directory, values, name="a.npy"):
    (directory / name).parent.mkdir(parents=True, exist_ok=True)
    np.save(directory / name, values)
    return directory / name


def encode_gnuradio_header(size, frequency=FREQUENCY, item=(1, 4, True), dictionary_tag=b"\x09"):
    """`item` is the type's code, its size in bytes, and whether it is complex. GNU Radio 3.7 tags dictionaries 7."""

    def serialise(**values):
        entries = [struct.pack(f">BBH{len(key)}s", 7, 2, len(key), key.encode()) + values[key] for key in values]
        return dictionary_tag + dictionary_tag.join(entries) + b"\x06"

    tags = serialise(site=b"\x02\x00\x04roof", rx_freq=b"\x04" + struct.pack(">d", frequency))
    header = serialise(
        version=b"\x03" + bytes(4),
        rx_rate=b"\x04" + struct.pack(">d", RATE),
        rx_time=b"\x0c\0\0\0\x02\x0b" + bytes(8) + b"\x04" + bytes(8),
        size=b"\x03" + item[1].to_bytes(4),
        type=b"\x03" + item[0].to_bytes(4),
        cplx=b"\x00" if item[2] else b"\x01",
        strt=b"\x0b" + (149 + len(tags)).to_bytes(8),
        bytes=b"\x0b" + size.to_bytes(8),
    )
    assert len(header) == 149
    return header + tags


def write_gnuradio(directory, pairs, is_detached=False, is_closed=True, **fields):
    parts = [part.tobytes() for part in np.array_split(pairs, 3)]
    sizes = [len(parts[0]), len(parts[1]), len(parts[2]) if is_closed else 0]
    headers = [encode_gnuradio_header(size, **fields) for size in sizes]
    if is_detached:
        write_bytes(directory / "a.dat.hdr", b"".join(headers))
        return write_bytes(directory / "a.dat", pairs.tobytes())
    return write_bytes(directory / "a.bin", b"".join(map(bytes.__add__, headers, parts, strict=True)))


def write_portapack(directory, pairs):
    write_bytes(directory / "BBD_0001.TXT", f"sample_rate={RATE}\r\ncenter_frequency={FREQUENCY}\r\n".encode())
    return write_bytes(directory / "BBD_0001.C16", pairs.tobytes())


def write_columns(directory, pairs, **options):
    np.savetxt(directory / "a.csv", pairs, "%d", comments="", **options)
    return directory / "a.csv"


_AUXI_XML = f'<?xml version="1.0"?><SDR-XML-Root><Definition RadioCenterFreq="{FREQUENCY}"/></SDR-XML-Root>'
RECORDING_WRITERS = {
    "raw": lambda directory, pairs: write_bytes(directory / "a_145.8M_48k.CS16", pairs.tobytes() + b"x"),
    "raw uhd short": lambda directory, pairs: write_bytes(directory / "usrp_samples.dat", pairs.tobytes()),
    "raw uhd float": lambda directory, pairs: write_bytes(directory / "a.dat", (pairs / 2**15).astype("<f4").tobytes()),
    "raw uhd double": lambda directory, pairs: write_bytes(directory / "a.dat", (pairs / 3e4).tobytes()),
    "wav trailing chunk": partial(write_wav, after=encode_chunk(b"LIST", b"x" * 401)),
    "wav stale size": partial(write_wav, size=400),
    "wav zero size": partial(write_wav, size=0),
    "wav auxi": partial(write_wav, before=encode_chunk(b"auxi", bytes(32) + struct.pack("<I", FREQUENCY) + bytes(128))),
    "wav auxi xml": partial(write_wav, after=encode_chunk(b"auxi", _AUXI_XML.encode("utf-16-le"))),
    "wav rf64": write_rf64,
    "wav kiwi": write_kiwi,
    "wav 24 bits": partial(write_audio, name="a.WAV", subtype="PCM_24", container="WAVEX"),
    "wav float": partial(write_audio, name="a.wav", subtype="FLOAT"),
    "flac": partial(write_audio, name="a.flac", subtype="PCM_16"),
    "sdriq": write_sdriq,
    "sdriq 24 bits": partial(write_sdriq, bit_count=24),
    "sigmf": partial(write_sigmf, annotations=[{"sample_start": 9.0, "label": "OOK"}], num_channels=1.0),
    "sigmf headers": write_sigmf_with_headers,
    "sigmf archive": write_archive,
    "compressed xz": partial(write_archive, suffix=".xz"),
    "compressed zip": partial(write_archive, suffix=".zip"),
    "compressed gzip": lambda directory, pairs: write_bytes(
        directory / "a_145.8M_48k.cs16.gz", gzip.compress(pairs.tobytes())
    ),
    "gnuradio": write_gnuradio,
    "gnuradio killed": partial(write_gnuradio, is_closed=False, dictionary_tag=b"\x07"),
    "gnuradio detached": partial(write_gnuradio, is_detached=True),
    "gnuradio detached killed": partial(write_gnuradio, is_detached=True, is_closed=False),
    "portapack": write_portapack,
    "columns": partial(write_columns, delimiter=", "),
    "columns heading": lambda directory, pairs: write_columns(
        directory, pairs[:, ::-1], delimiter=";", newline="\r\n", header="\ufeffCapture 1\r\nQ;I", encoding="utf-8"
    ),
    "npy": write_array,
    "npy complex": lambda directory, pairs: write_array(directory, pairs @ [1, 1j]),
}


def write_npz(directory, frames, names):
    np.savez(directory / "a.npz", X_train=frames, y_train=names)
    return directory / "a.npz"


def write_xy(directory, frames, names):
    write_array(directory, frames, "X_test.npy"), write_array(directory, names, "y_test.npy")
    return directory


def write_class_directories(directory, frames, names):
    for name in set(names):
        write_array(directory, frames[names == name], f"train/{name}/10dB/a.npy")
    return directory


def write_mat(directory, frames, names, has_indices=False):
    classes, indices = np.unique(names, return_inverse=True)
    labels = {"label": indices + 1.0, "classes": classes.astype(object)} if has_indices else {"labels": names}
    scipy.io.savemat(directory / "a.mat", {"frames": frames.T if has_indices else frames, **labels})
    return directory / "a.mat"


def write_mat_hdf5(directory, frames, names):
    with h5py.File(directory / "a.mat", "w", userblock_size=512) as file:
        file["iq"] = frames.view([("real", "<f4"), ("imag", "<f4")]).T
        file["label"] = np.array([list(name.ljust(5).encode()) for name in names], "<u2").T
        file["label"].attrs["MATLAB_class"] = np.bytes_("char")
    return directory / "a.mat"


def write_hdf5(directory, frames, names):
    classes, indices = np.unique(names, return_inverse=True)
    with h5py.File(directory / "a.h5", "w") as file:
        file.update(
            X=np.stack([frames.real, frames.imag], 1), Y=np.eye(len(classes))[indices], classes=classes.astype(object)
        )
    return directory / "a.h5"


def write_torchsig(directory, frames, names, version="2.1.1"):
    with h5py.File(directory / "data.h5", "w") as file:
        file.attrs["torchsig_version"] = version
        for row, (frame, name) in enumerate(zip(frames, map(str, names), strict=True)):
            if version == "2.0.0":
                file.update({f"{row}/data": frame, f"{row}/metadata/0/class_name": name})
                continue
            file.update({f"index/{row}": f"r{row}", f"data/r{row}": frame, f"data/c{row}": frame[:5]})
            file[f"component_signals/r{row}"] = np.array([f"c{row}"], "S")
            file.update({f"metadata/c{row}/parent_metadata_id": f"p{row}", f"metadata/p{row}/class_name": name})
    return directory


def encode_torchsig_fields(**fields):
    def encode_value(value):
        if not isinstance(value, np.floating):
            return value
        np.save(buffer := io.BytesIO(), value)
        return {"__torchsig_type__": "ndarray", "data": base64.b64encode(buffer.getvalue()).decode(), "scalar": True}

    return json.dumps({"__torchsig_type__": "dict", "items": {key: encode_value(fields[key]) for key in fields}})


def write_torchsig_3(directory, frames, names, layout, bandwidth=1e6):
    """Each row has its own centre frequency, at a sample rate of 8 MHz."""
    (count, length), centres = frames.shape, np.linspace(-2e6, 2e6, len(frames))
    shifted = frames * np.exp(2j * np.pi * centres[:, None] / 8e6 * np.arange(length))
    rows = np.stack([shifted.real, shifted.imag], 1)
    signals = [
        encode_torchsig_fields(class_name=str(name), center_freq=centre, bandwidth=bandwidth)
        for name, centre in zip(names, centres, strict=True)
    ]
    with h5py.File(directory / "data.h5", "w") as file:
        file.attrs["format"], dataset_fields = f"torchsig-{layout}", encode_torchsig_fields(sample_rate=8e6)
        if layout == "homogeneous":
            file.update(data=shifted, component_offsets=np.arange(count + 1, dtype="u8"), component_metadata=signals)
            file["metadata"] = [dataset_fields] * count
            return directory
        columns = "data_offset dtype_id shape_offset shape_count component_offset component_count parent_id"
        records = np.zeros(2 * count, [(name, "u8") for name in columns.split()])  # the rows, then their signals
        records[:count] = [(2 * length * row, 0, 0, 2, row, 1, 0) for row in range(count)]
        file.update(records=records, index=np.arange(count), components=count + np.arange(count), shapes=[2, length])
        file.update({"data/0": rows.ravel(), "metadata": [encode_torchsig_fields(center_freq=0)] * count + signals})
        file.update(parent_metadata=[dataset_fields], parent_records=np.array([(2**64 - 1,)], [("parent_id", "u8")]))
    return directory


def write_mathworks(directory, frames, names):
    variables = {"rxTrainFrames": frames.T[None, :, None], "rxTrainLabels": names.astype(object)}
    scipy.io.savemat(directory / "a.mat", variables)
    return directory / "a.mat"


def write_csv(directory, frames, names, is_spreadsheet=False):
    rows = [",".join(f"{value.real:.6e}{value.imag:+.6e}i" for value in frame) for frame in frames]
    labels = [str({"2FSK": 2, "BPSK": 0, "QPSK": 10}[name]) for name in names]
    if is_spreadsheet:
        rows = ["\ufeffBench test;;", ";;", *(row.replace(",", ";").replace(".", ",") for row in rows), ";;"]
        labels = ["Bench test", "", "Label", *names, ""]
    for table, lines in (("data", rows), ("labels", labels)):
        write_bytes(directory / f"test_{table}.csv", "\r\n".join(lines).encode())
    return directory / "test_data.csv"


def write_pickle(directory, frames, names):
    entries = {(str(name), 0): np.stack([frames.real, frames.imag], 1)[names == name] for name in set(names)}
    return write_bytes(directory / "a.dat", pickle.dumps(entries, 2))


FRAME_WRITERS = {
    "npz": write_npz,
    "npy xy": write_xy,
    "npy class directories": write_class_directories,
    "matlab": write_mat,
    "matlab indices": partial(write_mat, has_indices=True),
    "matlab hdf5": write_mat_hdf5,
    "hdf5": write_hdf5,
    "hdf5 torchsig": write_torchsig,
    "hdf5 torchsig 2.0": partial(write_torchsig, version="2.0.0"),
    "hdf5 torchsig homogeneous": partial(write_torchsig_3, layout="homogeneous"),
    "hdf5 torchsig packed": partial(write_torchsig_3, layout="packed"),
    "matlab mathworks": write_mathworks,
    "csv": write_csv,
    "csv spreadsheet": partial(write_csv, is_spreadsheet=True),
    "pickle": write_pickle,
}
