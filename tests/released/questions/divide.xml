<evaluation><qa_pair><question>6 / 3?</question><answer>2</answer></qa_pair></evaluation>
