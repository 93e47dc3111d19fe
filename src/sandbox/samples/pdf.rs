//! A PDF with two pages of text.

pub fn document() -> Vec<u8> {
    let page = |contents: u8| {
        format!(
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {contents} 0 R \
             /Resources << /Font << /F1 7 0 R >> >> >>"
        )
    };
    let text = |heading: &str| {
        let stream = format!("BT /F1 18 Tf 72 720 Td ({heading}) Tj /F1 12 Tf 0 -30 Td (sample text) Tj ET");
        format!("<< /Length {} >>\nstream\n{stream}\nendstream", stream.len())
    };
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        "<< /Type /Pages /Kids [3 0 R 4 0 R] /Count 2 >>".to_owned(),
        page(5),
        page(6),
        text("Sample document"),
        text("Second page"),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>".to_owned(),
        "<< /Title (Sample document) /Author (Sample) /CreationDate (D:20240315103000Z) >>".to_owned(),
    ];
    let size = objects.len() + 1;
    let mut body = "%PDF-1.4\n".to_owned();
    let mut table = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", body.len());
        body += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{body}{table}trailer\n<< /Size {size} /Root 1 0 R /Info 8 0 R >>\nstartxref\n{}\n%%EOF\n", body.len())
        .into()
}
