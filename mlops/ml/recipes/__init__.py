"""Recipes as data. Nothing here imports a learning library, so pages can list and describe recipes."""
