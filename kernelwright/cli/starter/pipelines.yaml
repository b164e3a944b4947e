# yaml-language-server: $schema=pipelines.schema.json
pipelines:
  default:
    description: Tunes the knobs of blur.c.
    kernels: &kernels
      - source: blur.c
        inputs: inputs.py
        knobs:
          STRIP: [1, 4, 16, 64, 256, 1024]
    # For model-written tests and rewrites, name a model such as openai:gpt-5 or ollama:qwen2.5-coder.
    model: none

  nightly:
    description: Checks and times the champion every night, and searches on from it.
    kernels: *kernels
    model: none
    schedule: {cron: "0 2 * * *", timezone: UTC}
