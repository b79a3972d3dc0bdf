name: napari-te
display_name: Transfer entropy
