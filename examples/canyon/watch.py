"""Watch a pilot on a new canyon, and record canyon.gif: `python watch.py [FILE [SECONDS]]`.

With SDL_VIDEODRIVER=dummy it needs no display.
"""

import sys

import pygame
from game import FPS, HEIGHT, INPUT_NAMES, OUTPUT_NAMES, WIDTH, Canyon

import genomekit as gk


def watch_pilot(path="run.json", seconds=10):
    net = gk.Network(gk.load(path))
    names = {"input_names": INPUT_NAMES, "output_names": OUTPUT_NAMES}
    overlay = gk.NetworkOverlay(net, size=(WIDTH, HEIGHT), **names)
    window = pygame.display.set_mode((2 * WIDTH, HEIGHT))
    screen = window.subsurface((0, 0, WIDTH, HEIGHT))
    canyon, clock = Canyon(seed=100), pygame.time.Clock()
    with gk.Recorder("canyon.gif", net, fps=FPS, title="Canyon", **names) as recorder:
        for _ in range(round(float(seconds) * FPS)):
            if canyon.has_crashed or pygame.event.get(pygame.QUIT):
                break
            canyon.apply_outputs(net(canyon.get_observation()))
            window.fill("#11161d")
            canyon.draw_frame(screen)
            overlay.draw_surface(window, (WIDTH, 0))
            recorder.add_frame(screen, distance=canyon.distance, drift=canyon.velocity)
            pygame.display.flip()
            clock.tick(FPS)


if __name__ == "__main__":
    watch_pilot(*sys.argv[1:])
