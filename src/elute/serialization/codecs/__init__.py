"""The codecs of the built-in components, in one module for each area of the model."""
