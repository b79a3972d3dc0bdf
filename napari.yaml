name: napari-te
display_name: Transfer entropy
visibility: public
categories: [Segmentation, Measurement, Visualization, IO, Dataset]
contributions:
  commands:
    - id: napari-te.panel
      title: From movie to transfer entropy
      python_name: napari_te.plugin.panel:Panel
    - id: napari-te.read_results
      title: Open a results folder
      python_name: napari_te.plugin.contributions:get_reader
    - id: napari-te.write_results
      title: Save the analysis as a results folder
      python_name: napari_te.plugin.contributions:write_results
    - id: napari-te.simulated_sample
      title: Simulated movies with two FRET sensors
      python_name: napari_te.plugin.contributions:simulated_sample
    - id: napari-te.paper_sample
      title: SOS and RAF traces of Imaizumi et al. 2022
      python_name: napari_te.plugin.contributions:paper_sample
  widgets:
    - command: napari-te.panel
      display_name: Analysis
  readers:
    - command: napari-te.read_results
      filename_patterns: ["*analysis.json"]
      accepts_directories: true
  writers:
    - command: napari-te.write_results
      display_name: Results folder
      layer_types: ["labels+", "image*", "tracks*", "points*"]
      filename_extensions: [".napari-te"]
  sample_data:
    - key: simulated
      display_name: Simulated movies with two FRET sensors
      command: napari-te.simulated_sample
    - key: paper
      display_name: SOS and RAF traces, Imaizumi et al. 2022 (download, CC BY-NC-SA 4.0)
      command: napari-te.paper_sample
  menus:
    napari/layers/segment:
      - command: napari-te.panel
    napari/layers/track:
      - command: napari-te.panel
    napari/layers/measure:
      - command: napari-te.panel
