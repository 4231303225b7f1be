"""Keras layers: signal views, gradient reversal and the classifier's output."""

from amc_zoo.layers.attention import AdditiveAttention, ChannelScale
from amc_zoo.layers.class_probabilities import ClassProbabilities
from amc_zoo.layers.complex import ComplexConv1D, TurnBack
from amc_zoo.layers.constellation_views import ConstellationViews
from amc_zoo.layers.dense_logits import DenseLogits
from amc_zoo.layers.gradient_reversal import GradientReversal
from amc_zoo.layers.product_views import ProductSpectra, ProductViews
from amc_zoo.layers.short_conv import PairMaxPooling1D, ShortConv1D
from amc_zoo.layers.strided_conv import HalvingConv1D
from amc_zoo.layers.symbol_views import SymbolViews
from amc_zoo.layers.tuning import ExcessPower, FrameResampler, Tuner
from amc_zoo.layers.views import AmplitudePhase, FourierMatrix, RealSTFT, Spectra, UnitRMS

__all__ = [
    "AdditiveAttention",
    "AmplitudePhase",
    "ChannelScale",
    "ExcessPower",
    "FourierMatrix",
    "FrameResampler",
    "Tuner",
    "RealSTFT",
    "ClassProbabilities",
    "ComplexConv1D",
    "ConstellationViews",
    "DenseLogits",
    "GradientReversal",
    "HalvingConv1D",
    "PairMaxPooling1D",
    "ProductSpectra",
    "ProductViews",
    "ShortConv1D",
    "Spectra",
    "SymbolViews",
    "TurnBack",
    "UnitRMS",
]
