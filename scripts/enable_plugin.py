"""Run by `qgis --code`: turns the plugin on in a fresh profile."""

from qgis import utils

if not utils.isPluginLoaded("hyperflora"):
    utils.loadPlugin("hyperflora")
    utils.startPlugin("hyperflora")
