"""Fine-tunes a language model to translate between QoS and QoE, and evaluates it beside baselines.

The method follows Yu et al. (arXiv:2604.08703).
"""
