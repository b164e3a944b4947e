from langgraph.graph import START, StateGraph

from kernelwright import BaseTestingStrategy, TestingState, create_retry_wrapper


class MyTester(BaseTestingStrategy):
    def create_graph(self, llm):
        def write_test(state):
            prompt = f"Write a numpy script that sets `input` to the arguments of:\n{state['kernel'].code}"
            # After a failure, the retry policy has put the error into `messages`.
            reply = llm.invoke([prompt, *state["messages"]]).text
            code = reply.partition("```python")[2].partition("```")[0]
            state["tests"].append(self.get_test_from_code(code))
            return state

        graph = StateGraph(TestingState)
        graph.add_node("write_test", write_test)
        graph.add_edge(START, "write_test")
        return create_retry_wrapper(graph, self.retry_policy)
