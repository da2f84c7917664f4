"""The plugin lifecycle, and the engine as QGIS sees it: installing, starting, stopping."""
