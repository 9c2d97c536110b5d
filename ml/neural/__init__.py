"""What the two models share: layers, devices, the base model and stored weights."""
