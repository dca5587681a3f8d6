"""Skills and skill packs: finding them, routing to them, and reading each part only when it is needed."""
