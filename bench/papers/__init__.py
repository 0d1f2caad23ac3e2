"""The results of the two papers, from fitlet, beside the printed ones.

Each result is a module, rls_NAME or svm_NAME, with

    NEEDS                 the files that it reads from FITLET_DATA
    measure(folder)       its measurements, as JSON would hold them; `folder` is for scratch files
    tables(found)         those as Markdown
    draw(found, figure)   and as a picture
"""
