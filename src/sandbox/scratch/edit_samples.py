"""Reads and edits the sample files in the current folder with the libraries that servers use."""
import sqlite3
import wave
import zipfile

import docx
import openpyxl
import pptx
import pypdf
from PIL import Image

store = sqlite3.connect("store.db")
assert store.execute("pragma integrity_check").fetchall() == [("ok",)]
assert store.execute("select * from sample join notes on sample_id = sample.id").fetchone() == (1, "sample", 1.5, 1, 1, "sample text")
store.executescript("insert into sample(name) values ('x'); create table more(a)")
assert store.execute("pragma integrity_check").fetchall() == [("ok",)]

book = openpyxl.load_workbook("book.xlsx")
assert list(book["Sheet1"].values)[::3] == [("id", "name", "value"), (3, "third", 4.25)]
book["Sheet1"]["D1"] = "=SUM(C2:C4)"
book.save("book.xlsx")

letter = docx.Document("letter.docx")
assert letter.paragraphs[0].style.name == "Heading 1" and letter.tables[0].cell(1, 1).text == "sample"
for level in range(10):
    letter.add_heading("sample", level)
letter.add_paragraph("sample", "List Bullet")
letter.add_table(2, 2, "Table Grid")
letter.add_picture("image.png")
letter.tables[0].add_row()
letter.sections[0].header.paragraphs[0].text = "sample"
letter.save("letter.docx")

slides = pptx.Presentation("slides.pptx")
assert [slide.shapes.title.text for slide in slides.slides] == ["Sample slides", "Second slide"]
added = [slides.slides.add_slide(layout) for layout in slides.slide_layouts]
added[1].placeholders[1].text = added[1].notes_slide.notes_text_frame.text = "sample"
added[8].placeholders[1].insert_picture("image.png")
slides.save("slides.pptx")
assert len(pptx.Presentation("slides.pptx").slides) == 11

document = pypdf.PdfReader("document.pdf", strict=True)
assert ["sample text" in page.extract_text() for page in document.pages] == [True, True]
pypdf.PdfWriter(clone_from=document).write("new.pdf")

assert Image.open("image.png").getpixel((127, 127)) == (240, 240, 240)
with wave.open("sound.wav") as sound:
    assert sound.getnframes() == 8000
assert zipfile.ZipFile("archive.zip").testzip() is None
