"""The published networks in plain PyTorch, for timing. Each maps (batch, 2, 128) to the logits of 11 classes."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

CLASS_COUNT, LENGTH = 11, 128


class Graph(nn.Module):
    """A module from a function of its input and of the modules that it uses."""

    def __init__(self, function: Callable[..., Tensor], *modules: nn.Module) -> None:
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(modules)

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x, *self.parts)


def join_branches(*branches: nn.Module) -> nn.Module:
    return Graph(lambda x, *parts: torch.cat([part(x) for part in parts], 1), *branches)


def add_shortcut(*modules: nn.Module) -> nn.Module:
    return Graph(lambda x, body: x + body(x), nn.Sequential(*modules))


def create_recurrence(
    inputs: int, units: int, layer_count: int = 1, kind: type = nn.LSTM, **options: float
) -> nn.Module:
    """Map (batch, channel, time) to the same layout."""
    return Graph(lambda x, rnn: rnn(x.mT)[0].mT, kind(inputs, units, layer_count, batch_first=True, **options))


def create_head(*sizes: int, dropout: float = 0.0) -> nn.Module:
    hidden = [part for a, b in pairwise(sizes) for part in (nn.Linear(a, b), nn.ReLU(), nn.Dropout(dropout))]
    return nn.Sequential(nn.Flatten(), *hidden, nn.Linear(sizes[-1], CLASS_COUNT))


def create_conv(inputs: int, outputs: int, size: int | tuple[int, int], **options: object) -> nn.Module:
    kind: type = nn.Conv1d if isinstance(size, int) else nn.Conv2d
    return nn.Sequential(kind(inputs, outputs, size, **options), nn.ReLU())


LAST_STEP, IMAGE = Graph(lambda x: x[..., -1]), nn.Unflatten(1, (1, 2))
MEAN = Graph(lambda x: x.flatten(2).mean(2))
POLAR = Graph(lambda x: torch.stack([torch.hypot(x[:, 0], x[:, 1]), torch.atan2(x[:, 1], x[:, 0])], 1))


def build_multimodal_cnn() -> nn.Module:
    def compute_spectra(x: Tensor) -> Tensor:
        signal = torch.complex(x[:, 0], x[:, 1])
        return torch.fft.fft(torch.stack([signal, signal * signal], 1)).abs()

    def build_extractor(view: nn.Module) -> nn.Module:
        layers = [view, nn.Conv1d(2, 32, 7, 2, 3), nn.BatchNorm1d(32), nn.ReLU()]
        for size in (64, 128, 256, 512):
            layers += [nn.Conv1d(size // 2, size, 3, padding=1), nn.BatchNorm1d(size), nn.MaxPool1d(2), nn.ReLU()]
        return nn.Sequential(*layers, MEAN, nn.Linear(512, 128), nn.BatchNorm1d(128), nn.ReLU(), nn.Dropout())

    extractors = map(build_extractor, (nn.Identity(), Graph(compute_spectra), POLAR))
    return nn.Sequential(join_branches(*extractors), create_head(384, 192, 192, dropout=0.5))


def build_snr_cnn() -> nn.Module:
    first, second = (create_conv(*sizes, 5, padding=2) for sizes in ((2, 16), (16, 32)))
    return nn.Sequential(first, nn.MaxPool1d(2), second, nn.MaxPool1d(2), create_head(1024, 128))


def build_snr_cldnn() -> nn.Module:
    layers = create_conv(2, 64, 8), nn.MaxPool1d(2), create_recurrence(64, 64, 2), nn.Dropout()
    return nn.Sequential(*layers, create_head(60 * 64, 128))


def build_vt_cnn2() -> nn.Module:
    first, second = create_conv(1, 256, (1, 3), padding=(0, 2)), create_conv(256, 80, (2, 3), padding=(0, 2))
    return nn.Sequential(IMAGE, first, nn.Dropout(), second, nn.Dropout(), create_head(80 * 132, 256, dropout=0.5))


def build_cldnn() -> nn.Module:
    first, *rest = (create_conv(size, 50, (1, 8), padding="same") for size in (1, 50, 50))
    layers = IMAGE, first, join_branches(nn.Identity(), nn.Sequential(*rest)), nn.Flatten(1, 2)
    return nn.Sequential(*layers, create_recurrence(200, 50), LAST_STEP, create_head(50, 256))


def build_resnet() -> nn.Module:
    layers: list[nn.Module] = []
    for size in (2, *[32] * 5):
        units = [add_shortcut(create_conv(32, 32, 3, padding=1), nn.Conv1d(32, 32, 3, padding=1)) for _ in range(2)]
        layers += [nn.Conv1d(size, 32, 1), *units, nn.MaxPool1d(2)]
    return nn.Sequential(*layers, create_head(64, 128, 128, dropout=0.1))


def build_mcldnn() -> nn.Module:
    components = nn.Sequential(create_conv(2, 100, 8, padding="same", groups=2), nn.Unflatten(1, (50, 2)))
    separate = nn.Sequential(components, create_conv(50, 50, (1, 8), padding="same"))
    joint = nn.Sequential(IMAGE, create_conv(1, 50, (2, 8), padding="same"))
    layers = join_branches(joint, separate), create_conv(100, 100, (2, 5)), nn.Flatten(1, 2)
    return nn.Sequential(*layers, create_recurrence(100, 128, 2), LAST_STEP, create_head(128, 128, 128, dropout=0.5))


def build_pet_cgdnn() -> nn.Module:
    def rotate(x: Tensor, estimator: nn.Module) -> Tensor:
        angle = estimator(x.flatten(1))
        return torch.view_as_real(torch.complex(x[:, 0], x[:, 1]) * torch.exp(-1j * angle)).mT

    layers = Graph(rotate, nn.Linear(2 * LENGTH, 1)), create_conv(2, 75, 8), create_conv(75, 25, 5)
    return nn.Sequential(*layers, create_recurrence(25, 128, kind=nn.GRU), LAST_STEP, create_head(128))


def build_lstm2() -> nn.Module:
    return nn.Sequential(POLAR, create_recurrence(2, 128, 2), LAST_STEP, create_head(128))


def build_mcformer() -> nn.Module:
    encoders = [nn.TransformerEncoderLayer(32, 4, 128, 0.1, "gelu", batch_first=True) for _ in range(4)]
    layers = create_conv(2, 32, 65, padding=32), Graph(lambda x: x.mT), *encoders, Graph(lambda x: x[:, :4])
    return nn.Sequential(*layers, create_head(128, 128))


def build_amc_net() -> nn.Module:
    def correct_spectrum(x: Tensor, real: nn.Module, imaginary: nn.Module) -> Tensor:
        spectrum = torch.fft.fft(x)
        gated = torch.complex(spectrum.real * real(spectrum.real), spectrum.imag * imaginary(spectrum.imag))
        return functional.normalize(x + torch.fft.ifft(gated).real, dim=2)

    def attend(x: Tensor, projection: nn.Module) -> Tensor:
        queries, keys, values = projection(x).unflatten(2, (3, 2, -1)).permute(2, 0, 3, 1, 4)
        return functional.dropout((queries @ keys.mT / 8).softmax(-1)) @ values.mean(-1, keepdim=True)

    def convolve(inputs: int, outputs: int, size: int = 3) -> nn.Module:
        return nn.Sequential(create_conv(inputs, outputs, size, padding=size // 2), nn.BatchNorm1d(outputs))

    gates = [nn.Sequential(nn.Linear(LENGTH, 32), nn.ReLU(), nn.Linear(32, LENGTH), nn.Tanh()) for _ in range(2)]
    layers = [Graph(correct_spectrum, *gates), join_branches(*(convolve(2, 12, size) for size in (3, 5, 7)))]
    layers += [convolve(*sizes) for sizes in pairwise((36, 64, 128, 256))]
    return nn.Sequential(*layers, Graph(attend, nn.Linear(LENGTH, 3 * LENGTH)), create_head(512, 512, dropout=0.5))


def build_iqformer() -> nn.Module:
    def compute_stft(x: Tensor) -> Tensor:
        return torch.stft(x[:, 0], 128, 1, 31, torch.blackman_window(31), return_complex=True).real[:, None, :32, :-1]

    def attend(x: Tensor, *projections: nn.Module) -> Tensor:
        query, key, scorer, inner, outer = projections
        queries, keys = (functional.normalize(projection(x.mT), dim=2) for projection in (query, key))
        context = (functional.normalize(scorer(queries), dim=1) * queries).sum(1, keepdim=True) * keys
        return outer(inner(context) + queries).mT

    def create_perceptron(size: int) -> list[nn.Module]:
        return [nn.BatchNorm1d(64), nn.Conv1d(64, size, 1), nn.GELU(), nn.Conv1d(size, 64, 1)]

    waveform = nn.Sequential(nn.BatchNorm1d(2), nn.Conv1d(2, 8, 5, padding=2, groups=2), nn.BatchNorm1d(8))
    spectrum = Graph(compute_stft), nn.BatchNorm2d(1), nn.Flatten(1, 2), nn.Conv1d(32, 8, 1), nn.BatchNorm1d(8)
    layers = [join_branches(waveform, nn.Sequential(*spectrum, nn.ReLU())), nn.Conv1d(16, 32, 1), nn.BatchNorm1d(32)]
    layers += [nn.GELU(), nn.Conv1d(32, 32, 1), create_recurrence(32, 32, 2, bidirectional=True, dropout=0.2)]
    for block in "CACCACA":
        perceptron = create_perceptron(256 if block == "C" else 64)
        layers.append(add_shortcut(nn.Conv1d(64, 64, 3, padding=1, groups=64), *perceptron))
        if block == "A":
            attention = Graph(attend, *(nn.Linear(64, size) for size in (64, 64, 1, 64, 64)))
            layers += [add_shortcut(attention), add_shortcut(*create_perceptron(256))]
    return nn.Sequential(*layers, nn.BatchNorm1d(64), MEAN, create_head(64))


def build_ulcnn() -> nn.Module:
    def weight_channels(x: Tensor, scorer: nn.Module) -> Tensor:
        return x * (scorer(x.mean(2)) + scorer(x.amax(2))).sigmoid()[..., None]

    def build_block() -> nn.Module:
        scorer = nn.Sequential(nn.Linear(32, 2), nn.ReLU(), nn.Linear(2, 32))
        layers = nn.Conv1d(32, 32, 5, 2, 2, groups=32, bias=False), nn.Conv1d(32, 32, 1), nn.BatchNorm1d(32), nn.ReLU()
        return nn.Sequential(*layers, nn.ChannelShuffle(2), Graph(weight_channels, scorer))

    blocks = [build_block() for _ in range(6)]
    pooled = Graph(lambda x, *parts: sum([(x := part(x)).mean(2) for part in parts][-3:], torch.zeros(1)), *blocks)
    return nn.Sequential(nn.Conv1d(2, 32, 5, padding=2), nn.BatchNorm1d(32), nn.ReLU(), pooled, create_head(32))


def build_mcnet() -> nn.Module:
    def convolve(inputs: int, outputs: int, size: tuple[int, int], stride: int = 1) -> nn.Module:
        return create_conv(inputs, outputs, size, stride=(1, stride), padding=(size[0] // 2, size[1] // 2))

    def build_block(stride: int = 1, expansion: int = 1) -> nn.Module:
        across = nn.Sequential(convolve(32, 48 * expansion, (3, 1)), *[pool] * (stride - 1))
        others = convolve(32, 48 * expansion, (1, 3), stride), convolve(32, 32 * expansion, (1, 1), stride)
        return nn.Sequential(convolve(128, 32, (1, 1)), join_branches(across, *others))

    def add_branches(*branches: nn.Module) -> nn.Module:
        return Graph(lambda x, first, second: first(x) + second(x), *branches)

    pool = nn.MaxPool2d((1, 3), (1, 2), (0, 1))
    first = build_block(2)
    first[0] = convolve(64, 32, (1, 1))
    layers = [IMAGE, convolve(1, 64, (3, 7), 2), pool]
    layers += [join_branches(nn.Sequential(convolve(64, 32, (3, 1)), pool), convolve(64, 32, (1, 3), 2))]
    layers += [add_branches(nn.Sequential(pool, first), nn.Sequential(convolve(64, 128, (1, 1), 2), pool))]
    for _ in range(2):
        layers += [add_shortcut(build_block()), add_branches(pool, build_block(2))]
    return nn.Sequential(*layers, join_branches(nn.Identity(), build_block(1, 2)), MEAN, nn.Dropout(), create_head(384))


TWINS = {name.removeprefix("build_"): value for name, value in list(globals().items()) if name.startswith("build_")}
