"""The successor representation (Dayan 1993), learnt by temporal differences."""

from shapegym import Agent, InverseTemperature, Latent, Probability, Rate, Step, Table, Task, dot


class SuccessorTD(Agent):
    """Learns which states follow which, and what each is worth; on-policy."""

    view = ("stimulus-position", "stimulus")
    on_policy = True
    alpha_sr = Rate()
    alpha_w = Rate()
    beta = InverseTemperature()
    gamma = Probability()
    m = Table("n_units", "n_units")
    w = Table("n_units")
    rpe = Latent()

    def setup(self, task: Task) -> None:
        self.n_units = self.n_states * self.n_actions

    def start(self) -> None:
        for unit in range(len(self.w)):
            self.m[unit, unit] = 1.0

    def prefer(self, state: int, action: int) -> float:
        return self.beta * dot(self.m[state * self.n_actions + action], self.w)

    def learn(self, step: Step) -> None:
        unit = step.state * self.n_actions + step.action
        following = unit if step.terminal else step.next_state * self.n_actions + step.next_action
        gamma = 0.0 if step.terminal else self.gamma
        row, ahead, w = self.m[unit], self.m[following], self.w
        blend(row, 1 - self.alpha_sr, ahead, self.alpha_sr * gamma)
        row[unit] += self.alpha_sr
        self.rpe = step.reward + gamma * dot(ahead, w) - dot(row, w)
        blend(w, 1.0, row, self.alpha_w * self.rpe / dot(row, row))


def blend(row, keep, other, weight):
    for index in range(len(row)):
        row[index] = keep * row[index] + weight * other[index]
