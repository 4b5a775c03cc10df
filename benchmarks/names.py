"""Invented names, as unevenly spread as real ones: one person in thirty bears the commonest word."""

from itertools import accumulate

_COMMON_GIVEN = """
    Mohammed Fatima Amina Ibrahim Grace Musa John Aisha Blessing Samuel Yusuf Maryam Esther Daniel Ngozi Emeka Halima
    Peter Zainab Umar Ruth Tunde Chioma Joy Muhammad Priya Kofi Rosa Adébáyọ̀ Ọlá محمد فاطمة রহিমা सुनीता
"""
_COMMON_FAMILY = """
    Bello Abubakar Okafor Mohammed Eze Adeyemi Musa Okoro Usman Suleiman Mensah Nwosu Garba Balogun Lawal Ojo Diallo
    Rahman Sharma Banda Otieno Ọkafọ Eze-Nwali O'Neil حسن খাতুন शर्मा
"""
_SYLLABLES = [start + vowel for start in ["", *"bdfgjklmnrstwyz", "ch", "gb", "nd", "nw", "sh"] for vowel in "aeiou"]


class Names:
    """Zipf-Mandelbrot over 8,000 given and 60,000 family names. Two in five people have a middle name."""

    def __init__(self, dice):
        self.dice = dice
        self.given = self._ranked(_COMMON_GIVEN.split(), 8_000, flatness=4)
        self.family = self._ranked(_COMMON_FAMILY.split(), 60_000, flatness=5)

    def draw(self):
        given = self.dice.choices(**self.given, k=1 + (self.dice.random() < 0.4))
        return " ".join(given + self.dice.choices(**self.family, k=self.dice.random() < 0.99))

    def phone(self):
        return f"+999 {self.dice.randrange(10**8, 10**9)}"  # a code that no country has

    def _ranked(self, common, size, flatness):
        words = dict.fromkeys(common)
        while len(words) < size:
            syllables = self.dice.choices(_SYLLABLES, k=self.dice.choice((2, 3, 3, 3, 4)))
            words["".join(syllables).title() + self.dice.choice(("", "", "", "n", "m", "r"))] = None
        return {"population": list(words), "cum_weights": list(accumulate(1 / (n + flatness) for n in range(size)))}
