"""What a config may say about a model: recipes, their parts and presets, the popularity correction and the kinds of
evidence. Reading a config imports it, so it imports no torch and no other folder.
"""
