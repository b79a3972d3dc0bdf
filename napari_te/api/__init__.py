"""The public functions: typed, documented and thin. `import napari_te as nte` offers them all."""
