from crashlab_kit.settings import Settings


class MarketSettings(Settings):
    pass
