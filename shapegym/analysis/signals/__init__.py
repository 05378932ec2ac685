"""Single-trial regression of brain signals on an agent's latents."""
