from kernelwright import (
    AutonomousTuningStrategy,
    BaseTuningStrategy,
    ExplicitTuningStrategy,
    OnePromptTuningStrategy,
    TuningStep,
)

__all__ = [
    "AutonomousTuningStrategy",
    "BaseTuningStrategy",
    "ExplicitTuningStrategy",
    "OnePromptTuningStrategy",
    "TuningStep",
]
