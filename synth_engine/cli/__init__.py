"""The `synth-engine` command."""
