from skser import datasets as datasets
from skser import plot as plot
from skser.audio.batch import with_noise as with_noise
from skser.audio.clip import Clip as Clip
from skser.audio.clip import Excerpt as Excerpt
from skser.audio.mixing import add_noise as add_noise
from skser.classifiers.fisher_sparse import KernelWeightedFisherSRC as KernelWeightedFisherSRC
from skser.classifiers.hkwda import HKWDA as HKWDA
from skser.classifiers.kernel_ridge import CalibratedKernelRidge as CalibratedKernelRidge
from skser.classifiers.missing_feature_knn import MissingFeatureKNN as MissingFeatureKNN
from skser.classifiers.sparse_representation import (
    SparseRepresentationClassifier as SparseRepresentationClassifier,
)
from skser.detection.detector import SoundEventDetector as SoundEventDetector
from skser.detection.events import detect_events as detect_events
from skser.detection.scoring import score_events as score_events
from skser.detection.stream import Event as Event
from skser.evaluation.clips import NoisyScorer as NoisyScorer
from skser.evaluation.clips import evaluate as evaluate
from skser.evaluation.recordings import evaluate_recordings as evaluate_recordings
from skser.features.balanced_maps import BalancedMaps as BalancedMaps
from skser.features.gammatone import GammatoneSpectrogram as GammatoneSpectrogram
from skser.features.image_features import SPDImageFeature as SPDImageFeature
from skser.features.image_features import SpectrogramImageFeature as SpectrogramImageFeature
from skser.features.maps import DampingFrequencyMap as DampingFrequencyMap
from skser.features.maps import ScaleFrequencyMap as ScaleFrequencyMap
from skser.features.mfcc import MFCC as MFCC
from skser.features.spd import SPDImage as SPDImage
from skser.features.texture import GammatoneTexture as GammatoneTexture
from skser.loading import load_model as load_model
from skser.pipelines import NoisePipeline as NoisePipeline
from skser.pipelines import make_maps_pipeline as make_maps_pipeline
from skser.pipelines import make_spd_pipeline as make_spd_pipeline
from skser.report.page import write_report as write_report
from skser.sound_event_classifier import SoundEventClassifier as SoundEventClassifier
from skser.survey.scanning import scan_recordings as scan_recordings

__version__: str
