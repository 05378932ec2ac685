"""Win-stay lose-shift, as an agent for shapegym. Copy this folder to start a plugin of your own."""

from shapegym import Agent, Latent, Probability, Step, Table, hookimpl, log


class WinStayLoseShift(Agent):
    """Repeats a win with the probability stay, and leaves a loss with the probability shift."""

    stay = Probability()
    shift = Probability()
    last_action = Table("states", start=-1, dtype=int)
    repeat = Table("states")  # the probability of taking that action again
    won = Latent()

    def prefer(self, state: int, action: int) -> float:
        if self.last_action[state] < 0:
            return 0.0
        if action == self.last_action[state]:
            return log(self.repeat[state])
        return log((1 - self.repeat[state]) / (self.n_actions - 1))

    def learn(self, step: Step) -> None:
        self.won = 1.0 if step.reward > self.neutral else 0.0
        self.last_action[step.state] = step.action
        self.repeat[step.state] = self.stay if self.won else 1 - self.shift


@hookimpl
def shapegym_agents() -> dict[str, type[Agent]]:
    return {"wsls": WinStayLoseShift}
