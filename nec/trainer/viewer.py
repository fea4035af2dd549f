"""Shows games in a window."""

from __future__ import annotations

import os

from nec.core.errors import UserError
from nec.core.experience import Decision
from nec.core.quiet import silenced
from nec.env.wrapper import EnvWrapper
from nec.trainer.watcher import Watcher

LEAST_HEIGHT = 400  # pixels; smaller scenes are enlarged
_INVISIBLE_DRIVERS = ("offscreen", "dummy")


class Viewer(Watcher):
    """Evaluation games run at their own frame rate, and training as fast as it can. Closing the window is harmless."""

    def __init__(self) -> None:
        with silenced():
            import pygame

            try:
                pygame.display.init()
                driver = pygame.display.get_driver()
            except pygame.error:
                driver = None
        if driver is None or (driver in _INVISIBLE_DRIVERS and driver != os.environ.get("SDL_VIDEODRIVER")):
            raise UserError(
                "there is no display to open a window on (is DISPLAY set?). "
                "Use --record for videos instead, or run under xvfb-run."
            )
        self._pygame, self._clock = pygame, pygame.time.Clock()
        self._is_open = True

    def see(self, env: EnvWrapper, decision: Decision | None) -> None:
        self.show(env)
        if self._is_open:
            self._clock.tick(env.fps)

    def show(self, env: EnvWrapper) -> None:
        if not self._is_open:
            return
        pygame, image = self._pygame, env.render()
        zoom = -(-LEAST_HEIGHT // image.shape[0])
        size = (image.shape[1] * zoom, image.shape[0] * zoom)
        window = pygame.display.get_surface()
        if window is None or window.get_size() != size:
            window = pygame.display.set_mode(size)
            pygame.display.set_caption("NEC")
        window.blit(pygame.transform.scale(pygame.surfarray.make_surface(image.swapaxes(0, 1)), size), (0, 0))
        pygame.display.flip()
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            self._is_open = False
            pygame.display.quit()
