"""The upload pages, used as a person would: by the labels of their questions."""

from django.core.files.uploadedfile import SimpleUploadedFile


class Sent:
    """A file that was sent, and the page that its sender now has."""

    def __init__(self, cast, data, *, role="statistician", workers=None, **fields):
        self.client, self.workers = cast.client(role), workers
        self.url = cast.url("upload")
        self.post(file=SimpleUploadedFile("export", data), **fields)

    def post(self, **fields):
        self.page = self.client.post(self.url, fields, follow=True)
        self.url = self.page.request["PATH_INFO"]
        if "data-upload" in self.page.text and self.workers:
            self.workers()
            self.reload()
        return self

    def reload(self):
        self.page = self.client.get(self.url, follow=True)
        return self

    @property
    def text(self):
        return " ".join(self.page.text.split())

    @property
    def _columns(self):
        questions = self.page.context["questions"]
        return [*questions.source, *(q for each in questions.sections.values() for q in each)]

    @property
    def _all(self):
        return [q for column in self._columns for q in (column, *column.more, *column.values)]

    def question(self, label):
        return next(each for each in self._all if each.label.startswith(label))

    def _answers(self):
        return {each.name: each.answer for each in self._all}

    def answer(self, answers):
        """Each is an option, or for a column whose values are asked about, (column, meanings)."""
        for label, answer in answers.items():
            column, meanings = answer if isinstance(answer, tuple) else (answer, {})
            question = self.question(label)
            assert question.many or not question.options or column in question.options
            self.post(**self._answers() | {question.name: column}, refresh="")
            if meanings:
                names = {each.label: each.name for each in self.question(label).values}
                given = {names[value]: meaning for value, meaning in meanings.items()}
                self.post(**self._answers() | given, refresh="")
        return self

    def check(self):
        return self.post(**self._answers())

    @property
    def preview(self):
        assert self.page.context.get("preview"), self.page.context.get("problems")
        return self.page.context["preview"]

    def store(self, reason=""):
        self.post(seen=self.preview.seen, reason=reason)
        return self
