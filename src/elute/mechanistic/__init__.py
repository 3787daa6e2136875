"""Mechanistic models of drug loading (mass balance, binding, diffusion) and of pulsed release."""
