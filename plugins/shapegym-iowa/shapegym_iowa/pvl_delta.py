"""Prospect valence learning with the delta rule (Ahn et al. 2008)."""

from shapegym import Agent, Latent, Parameter, Rate, Situation, Step, Table


class ProspectValenceDelta(Agent):
    """Delta-rule learning of prospect theory's utilities, in which losses may loom larger."""

    alpha = Rate()
    curvature = Parameter(0, 2)  # of the utility; under 1, large amounts count for less
    lam = Parameter(0, 10)  # loss aversion
    consistency = Parameter(0, 5)  # the inverse temperature is 3^consistency − 1
    q = Table("states", "actions")
    utility = Latent()
    rpe = Latent()

    def start(self) -> None:
        self.beta = 0.0

    def prepare(self, situation: Situation) -> None:
        # Before each choice, not once at the start: `by=` may change a parameter on any trial.
        self.beta = 3**self.consistency - 1

    def prefer(self, state: int, action: int) -> float:
        return self.beta * self.q[state, action]

    def learn(self, step: Step) -> None:
        size = abs(step.reward) ** self.curvature if step.reward else 0.0
        self.utility = size if step.reward >= 0 else -self.lam * size
        self.rpe = self.utility - self.q[step.state, step.action]
        self.q[step.state, step.action] += self.alpha * self.rpe
