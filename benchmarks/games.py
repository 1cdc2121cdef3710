"""Small pygame scenes of different kinds. Each yields one Surface, redrawn for every frame."""

import math

import numpy as np
import pygame


def play_pong(frame_count, size=(640, 480)):
    """A static background with a few flat sprites and antialiased text."""
    pygame.font.init()
    screen, font = pygame.Surface(size), pygame.font.Font(None, size[1] // 10)
    width, height = size
    for index in range(frame_count):
        x, y = (20 + abs(index * v % (2 * (s - 40)) - s + 40) for v, s in ((9, width), (7, height)))
        screen.fill((16, 24, 48))
        for top in range(0, height, 30):
            pygame.draw.rect(screen, (70, 80, 110), (width // 2 - 2, top, 4, 16))
        pygame.draw.rect(screen, (90, 200, 250), (10, y - 40, 12, 80))
        pygame.draw.rect(screen, (250, 120, 90), (width - 22, y * 0.8, 12, 80))
        pygame.draw.circle(screen, (255, 255, 255), (x, y), 9)
        screen.blit(font.render(f"{index // 45} : 0", True, (230, 230, 230)), (width // 2 + 20, 14))
        yield screen


def play_flappy(frame_count, size=(400, 600)):
    """A portrait scene with a gradient sky, and hills, pipes and ground that scroll."""
    screen, sky = pygame.Surface(size), pygame.Surface(size)
    width, height = size
    for y in range(height):
        sky.fill((70 + 110 * y // height, 160 + 70 * y // height, 235), (0, y, width, 1))
    for index in range(frame_count):
        screen.blit(sky, (0, 0))
        for left in range(-(index % 130), width + 130, 130):
            pygame.draw.circle(screen, (110, 190, 130), (left, height - 50), 90)
        for number in range(index * 4 // 220, index * 4 // 220 + width // 220 + 2):
            left, gap = number * 220 - index * 4, height * (0.4 + 0.15 * math.sin(number * 2.1))
            for shade in range(6):
                colour, x = (50 + 14 * shade, 150 + 12 * shade, 40), left + 10 * shade
                pygame.draw.rect(screen, colour, (x, 0, 10, gap - 70))
                pygame.draw.rect(screen, colour, (x, gap + 70, 10, height))
        screen.fill((222, 206, 140), (0, height - 60, width, 60))
        for left in range(-(index * 4 % 24), width, 24):
            screen.fill((120, 170, 50), (left, height - 60, 12, 10))
        pygame.draw.circle(
            screen, (250, 210, 40), (90, height * (0.4 + math.sin(index / 9) / 9)), 15
        )
        yield screen


def play_tile_scroller(frame_count, size=(640, 480), pixel_size=4):
    """Pixel art in which the whole picture scrolls."""
    rng, screen = np.random.default_rng(0), pygame.Surface(size)
    colours = np.array([(40, 90, 40), (40, 70, 160), (150, 120, 70), (100, 100, 110)])
    tiles = (colours[:, None, None] + 14 * rng.integers(0, 3, (4, 8, 8, 1)) ** 2 // 2).astype("u1")
    indices = rng.choice(4, (64, size[1] // pixel_size // 8 + 1), p=(0.6, 0.15, 0.15, 0.1))
    pixels = tiles[indices].transpose(0, 2, 1, 3, 4).reshape(64 * 8, -1, 3)
    world = pygame.transform.scale_by(pygame.surfarray.make_surface(pixels), pixel_size)
    for index in range(frame_count):
        left = -(index * pixel_size % world.get_width())
        screen.blits([(world, (left, 0)), (world, (left + world.get_width(), 0))])
        y = size[1] // pixel_size // 2 + round(8 * math.sin(index / 8))
        screen.fill((240, 60, 60), [pixel_size * value for value in (20, y, 5, 6)])
        yield screen
