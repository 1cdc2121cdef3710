"""Canyon: steer a ship through a winding canyon that narrows. This file does not use genomekit."""

import math
import random

import pygame

WIDTH, HEIGHT, FPS = 320, 240, 30
INPUT_NAMES = ("left wall", "right wall", "left ahead", "right ahead", "drift")
OUTPUT_NAMES = ("left", "coast", "right")

SHIP_Y, SHIP_RADIUS = 190, 7
FORWARD_SPEED = 4
"""In pixels per step, as are the sideways velocity and the thrust."""
THRUST, DRAG = 0.45, 0.04
SENSOR_OFFSETS = (0, 70)
"""The distances ahead of the ship at which it measures the walls, in pixels."""


class Canyon:
    """One flight. `seed` determines the bends."""

    def __init__(self, seed):
        rng = random.Random(seed)
        self._waves = [
            (amplitude, period * rng.uniform(0.85, 1.15), rng.uniform(0, math.tau))
            for amplitude, period in ((55, 130), (24, 53))
        ]
        self.distance, self.velocity, self.direction = 0, 0.0, 0
        self.x = sum(self.get_walls(0)) / 2

    def get_walls(self, offset):
        """Return the x coordinates of both walls, `offset` pixels ahead of the ship."""
        distance = self.distance + offset
        centre = WIDTH / 2 + sum(
            amplitude * math.sin(distance / period + phase)
            for amplitude, period, phase in self._waves
        )
        half_width = 10 + 62 * math.exp(-distance / 2500)
        return centre - half_width, centre + half_width

    @property
    def has_crashed(self):
        left, right = self.get_walls(0)
        return not left + SHIP_RADIUS < self.x < right - SHIP_RADIUS

    def get_observation(self):
        """Return the values of `INPUT_NAMES`."""
        observation = []
        for left, right in map(self.get_walls, SENSOR_OFFSETS):
            observation += (self.x - left) / 50, (right - self.x) / 50
        return [*observation, self.velocity / 4]

    def apply_outputs(self, outputs):
        """Advance one step, with the action of `OUTPUT_NAMES` whose output is largest."""
        self.direction = outputs.index(max(outputs)) - 1
        self.velocity += THRUST * self.direction - DRAG * self.velocity
        self.x += self.velocity
        self.distance += FORWARD_SPEED

    def draw_frame(self, screen):
        screen.fill("#c9804b")
        rows = [(y, *self.get_walls(SHIP_Y - y)) for y in range(0, HEIGHT + 4, 4)]
        for margin, colour in ((26, "#a85f3a"), (10, "#74402e"), (0, "#1d4f6e")):
            left_edge = [(left - margin, y) for y, left, _ in rows]
            right_edge = [(right + margin, y) for y, _, right in reversed(rows)]
            pygame.draw.polygon(screen, colour, left_edge + right_edge)
        for offset in SENSOR_OFFSETS:
            for wall_x in self.get_walls(offset):
                pygame.draw.line(screen, "#4f93b3", (self.x, SHIP_Y), (wall_x, SHIP_Y - offset))
        if self.direction:
            exhaust = self.x - 10 * self.direction, SHIP_Y + 3
            pygame.draw.circle(screen, "#ffd166", exhaust, 3)
        hull = (0, -12), (SHIP_RADIUS, 8), (0, 4), (-SHIP_RADIUS, 8)
        pygame.draw.polygon(screen, "#f4f7fa", [(self.x + x, SHIP_Y + y) for x, y in hull])
