"""Builds the language model of a config with transformers."""

from transformers import AutoModel, AutoModelForCausalLM, Step3p7TextModel
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES


def build(config, dtype):
    """A family that exists only inside a multimodal model gets no output layer."""
    if config.model_type in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
        return AutoModelForCausalLM.from_config(config, dtype=dtype)
    if config.model_type == "step3p5":
        return Step3p7TextModel._from_config(config, dtype=dtype)
    return AutoModel.from_config(config, dtype=dtype)
