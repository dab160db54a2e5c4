backends_built = {}
