"""Numbers that describe a material: block moments, element orders and latent codes."""
