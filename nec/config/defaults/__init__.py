"""The constants that box_constants.py and atari_constants.py do not hold.

In an agent's file, upper-case names are its constants on vector tasks, `for_images` is what changes on images, and
`paper` is what `--preset paper` changes.
"""
