"""How each area is built from the settings. `server.app` puts the areas together."""
