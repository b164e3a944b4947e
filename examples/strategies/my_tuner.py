from langgraph.graph import END, START, StateGraph

from kernelwright import BaseTuningStrategy, TuningState


class MyTuner(BaseTuningStrategy):
    """Asks for less work, for as long as that pays."""

    def create_graph(self, llm):
        def rewrite(state):
            trial = self.rewrite(llm, state, "Find work that is done twice, and do it once.")
            return {"rewrites": state["rewrites"] - 1 if trial.won else 0}

        graph = StateGraph(TuningState)
        graph.add_node("rewrite", rewrite)
        graph.add_edge(START, "rewrite")
        graph.add_conditional_edges("rewrite", lambda state: "rewrite" if state["rewrites"] else END)
        return graph.compile()
