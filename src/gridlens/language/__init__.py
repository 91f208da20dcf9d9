"""Counterfactual prompts on language models."""
