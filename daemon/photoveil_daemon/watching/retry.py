"""What the user asks for when one file is tried again, over its folder's options."""

from photoveil.options import Choice
from photoveil_daemon.store.settings import Folder, Overrides, Strict


class Retry(Strict):
    options: Overrides = Overrides()
    choices: tuple[Choice, ...] = ()

    def over(self, folder: Folder) -> Overrides:
        in_place = set() if folder.out else {"format"}
        return folder.options.model_copy(update=self.options.model_dump(exclude_none=True, exclude=in_place))
