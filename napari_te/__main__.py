"""`python -m napari_te` is `napari-te`."""

from napari_te.cli import main

if __name__ == "__main__":
    main()
