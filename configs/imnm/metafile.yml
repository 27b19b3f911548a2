Collections:
- Name: IMNM
  README: configs/imnm/README.md
  Metadata:
    Task: Image Classification
  Paper:
    URL: https://doi.org/10.3389/fpls.2025.1558349
Models:
- Name: imnm
  In Collection: IMNM
  Config: configs/imnm/imnm.py
- Name: imnm-pretrained
  In Collection: IMNM
  Config: configs/imnm/imnm-pretrained.py
- Name: imnm-dcn
  In Collection: IMNM
  Config: configs/imnm/imnm-dcn.py
- Name: imnm-ppn
  In Collection: IMNM
  Config: configs/imnm/imnm-ppn.py
- Name: imnm-resnet
  In Collection: IMNM
  Config: configs/imnm/imnm-resnet.py
- Name: imnm-resnet-ppn
  In Collection: IMNM
  Config: configs/imnm/imnm-resnet-ppn.py
- Name: imnm-paper
  In Collection: IMNM
  Config: configs/imnm/imnm-paper.py
