"""The light runtime: the bundle format and the ONNX scorer behind `Reader`. It never imports torch."""
