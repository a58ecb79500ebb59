"""How weights are made: the training procedure, the loop and its optimiser, fine-tuning, checkpoints and several
workers. It may import every other folder of `training`.
"""
