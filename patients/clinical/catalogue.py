"""Every measure that DiaScreen knows. Forms, files, interfaces and model inputs derive from these entries."""

from patients.clinical.measure import Choice, Kind, Measure, Section, Unit
from patients.clinical.text import gettext_noop

MG_DL, MMOL_L = "mg/dL", "mmol/L"
_MG_DL_SPELLINGS = ("mg", "mg%", "mg/100ml")
_MMOL_L_SPELLINGS = ("mmol",)
_CM = Unit("cm", "cm", spellings=("cms", "centimetres", "centimeters"))
_INCHES = Unit("in", "[in_i]", 2.54, spellings=("ins", "inch", "inches", '"'))
_MMHG = (Unit("mmHg", "mm[Hg]"),)


def _concentration(factor: float, mass_codes: tuple[str, ...], molar_codes: tuple[str, ...]) -> tuple[Unit, Unit]:
    return (
        Unit(MG_DL, MG_DL, spellings=_MG_DL_SPELLINGS, loinc=mass_codes),
        Unit(MMOL_L, MMOL_L, factor, decimals=1, spellings=_MMOL_L_SPELLINGS, loinc=molar_codes),
    )


def _yes_no(key: str, label: str, section: Section, *headers: str) -> Measure:
    return Measure(key, label, Kind.YES_NO, section, headers)


# fmt: off
_GLUCOSE_HEADERS = ("glucose", "blood glucose", "plasma glucose", "capillary glucose", "capillary blood glucose",
                    "venous glucose", "sugar", "blood sugar", "bg", "bgl", "bs", "bsl", "cbg", "glu", "gluc",
                    "glucometer", "glycaemia", "glycemia", "glycemie", "glucosa", "glucemia", "glicemia", "glicose")


def _timed(words: tuple[str, ...], *abbreviations: str) -> tuple[str, ...]:
    return (*abbreviations, *(f"{word} {header}" for word in (*words, *abbreviations) for header in _GLUCOSE_HEADERS))


_TIMED_HEADERS = {
    "fasting": _timed(("fasting", "a jeun", "en ayunas"), "fbs", "fbg", "fpg", "fbsl", "fbgl"),
    "random": _timed(("random", "casual", "non fasting", "post prandial", "postprandial", "post meal", "pp"),
                     "rbs", "rbg", "rpg", "rbsl", "rbgl", "grbs", "ppbs", "ppbg", "ppg", "2hpp", "2hrpp"),
    "ogtt_1h": _timed(("1h", "1 h", "1hr", "1 hr", "1 hour"), "1hpg", "ogtt 1h", "ogtt 1hr", "ogtt 1 hour"),
    "ogtt_2h": _timed(("2h", "2 h", "2hr", "2 hr", "2 hour"), "ogtt", "2hpg", "ogtt 2h", "ogtt 2hr", "ogtt 2 hour"),
}

_PERSON = (
    Measure("age", gettext_noop("Age"), Kind.NUMBER, Section.OFF_PAGE,
            ("age at visit", "age at screening", "age last birthday", "edad", "idade"),
            units=(Unit("years", "a", spellings=("y", "yr", "yrs", "year", "yo", "ans")),),
            possible=(0, 120), likely=(0, 105)),
    Measure("sex", gettext_noop("Sex"), Kind.CHOICE, Section.OFF_PAGE, ("gender", "sexe", "sexo"), choices=(
        Choice("female", gettext_noop("Female"), ("f", "fem", "woman", "girl", "femme", "féminin", "femenino")),
        Choice("male", gettext_noop("Male"), ("m", "man", "boy", "homme", "masculin", "masculino")),
        Choice("other", gettext_noop("Other"), ("o", "x", "intersex")))),
)

_BODY = (
    Measure("height", gettext_noop("Height"), Kind.NUMBER, Section.BODY,
            ("ht", "hgt", "body height", "standing height", "stature", "taille", "talla", "altura"),
            units=(_CM, Unit("m", "m", 100, decimals=2, spellings=("metres", "meters")), _INCHES),
            possible=(35, 260), likely=(125, 210), smaller_in_children=True, loinc=("8302-2",)),
    Measure("weight", gettext_noop("Weight"), Kind.NUMBER, Section.BODY, ("wt", "wgt", "body weight", "poids", "peso"),
            units=(Unit("kg", "kg", spellings=("kgs", "kilos", "kilograms")),
                   Unit("lb", "[lb_av]", 0.45359237, spellings=("lbs", "pounds"))),
            possible=(1.5, 450), likely=(30, 200), smaller_in_children=True, loinc=("29463-7",)),
    Measure("bmi", gettext_noop("BMI"), Kind.NUMBER, Section.OFF_PAGE, ("body mass index", "imc"),
            units=(Unit("kg/m²", "kg/m2", decimals=1),),
            possible=(7, 140), likely=(14, 60), smaller_in_children=True, loinc=("39156-5",)),
    Measure("waist", gettext_noop("Waist"), Kind.NUMBER, Section.BODY,
            ("wc", "waist circumference", "waist circ", "waist size", "abdominal circumference", "tour de taille"),
            units=(_CM, _INCHES),
            possible=(25, 260), likely=(52, 170), smaller_in_children=True, loinc=("8280-0", "56115-9")),
    # A pressure that is possible but very high is an emergency, so it never waits for a confirmation.
    Measure("systolic", gettext_noop("Systolic pressure"), Kind.NUMBER, Section.BODY,
            ("sbp", "sys", "systolic bp", "bp systolic", "sys bp", "systolic blood pressure"),
            units=_MMHG, possible=(40, 350), likely=(70, 350), loinc=("8480-6",)),
    Measure("diastolic", gettext_noop("Diastolic pressure"), Kind.NUMBER, Section.BODY,
            ("dbp", "dia", "diastolic bp", "bp diastolic", "dia bp", "diastolic blood pressure", "dias"),
            units=_MMHG, possible=(10, 250), likely=(40, 250), loinc=("8462-4",)),
    Measure("pulse", gettext_noop("Pulse"), Kind.NUMBER, Section.BODY, ("pulse rate", "heart rate", "hr", "pr"),
            units=(Unit("/min", "/min", spellings=("bpm", "b/min", "b/m", "beats/min", "beats/minute")),),
            possible=(20, 300), likely=(40, 160), loinc=("8867-4",)),
)

_TESTS = (
    # Only a glucose that would be ordinary in the other unit waits for a confirmation.
    Measure("glucose", gettext_noop("Glucose"), Kind.NUMBER, Section.TESTS,
            (*_GLUCOSE_HEADERS, *(header for headers in _TIMED_HEADERS.values() for header in headers)),
            units=(Unit(MG_DL, MG_DL, spellings=_MG_DL_SPELLINGS, loinc=("2345-7", "2339-0")),
                   Unit(MMOL_L, MMOL_L, 18.016, decimals=1, spellings=_MMOL_L_SPELLINGS,
                        loinc=("14749-6", "15074-8"), likely=(0.5, 40))),
            possible=(10, 1500), likely=(20, 1500), off_scale=(54.1, 249), meter_range=(20, 600),
            implied_by_header={header: {"glucose_timing": timing}
                               for timing, headers in _TIMED_HEADERS.items() for header in headers}),
    Measure("glucose_timing", gettext_noop("Glucose timing"), Kind.CHOICE, Section.TESTS,
            ("timing", "glucose type", "test type", "glucose test type", "fasting", "fasted", "fasting status",
             "fasting random", "fasting or random", "fbs rbs", "sample type"), choices=(
        Choice("fasting", gettext_noop("Fasting"), ("f", "yes", "y", "true", "fasted", "fbs", "fbg", "fpg")),
        Choice("random", gettext_noop("Not fasting"),
               ("r", "no", "n", "false", "non fasting", "nonfasting", "rbs", "rbg", "after food", "casual", "pp")),
        Choice("ogtt_1h", gettext_noop("1 hour after 75 g"), ("1h",)),
        Choice("ogtt_2h", gettext_noop("2 hours after 75 g"), ("2h", "ogtt")))),
    Measure("glucose_device", gettext_noop("Glucose device"), Kind.CHOICE, Section.TESTS, ("device",), choices=(
        Choice("meter", gettext_noop("Meter"), ("glucometer", "capillary", "finger prick")),
        Choice("laboratory", gettext_noop("Laboratory"), ("lab", "venous", "plasma")))),
    Measure("hours_since_food", gettext_noop("Hours since food"), Kind.NUMBER, Section.OFF_PAGE,
            ("fasting hours", "hours fasted", "hours since last meal"),
            units=(Unit("h", "h", spellings=("hr", "hrs", "hours")),), possible=(0, 120), likely=(0, 48)),
    Measure("cholesterol", gettext_noop("Total cholesterol"), Kind.NUMBER, Section.TESTS,
            ("chol", "tc", "total chol", "t chol"), units=_concentration(38.67, ("2093-3",), ("14647-2",)),
            possible=(30, 1200), likely=(70, 450)),
    Measure("ketones", gettext_noop("Urine ketones"), Kind.CHOICE, Section.TESTS, ("ketone", "urine ketone"), choices=(
        Choice("negative", gettext_noop("Negative"), ("neg", "nil", "none", "0")),
        Choice("trace", gettext_noop("Trace"), ("tr", "+/-", "±")),
        Choice("1+", "1+", ("+", "+1", "1", "small")),
        Choice("2+", "2+", ("++", "+2", "2", "moderate")),
        Choice("3+", "3+", ("+++", "+3", "3", "large")),
        Choice("4+", "4+", ("++++", "+4", "4")))),
    Measure("hba1c", gettext_noop("HbA1c"), Kind.NUMBER, Section.OFF_PAGE,
            ("a1c", "hbaic", "hgba1c", "haemoglobin a1c", "hemoglobin a1c", "glycated haemoglobin",
             "glycated hemoglobin", "glycosylated haemoglobin", "glycosylated hemoglobin", "glycohemoglobin"),
            units=(Unit("%", "%", decimals=1, spellings=("pct", "percent"), loinc=("4548-4",)),
                   Unit("mmol/mol", "mmol/mol", 0.09148, 2.152, loinc=("59261-8",), likely=(20, 162))),
            possible=(2, 25), likely=(3.5, 17), off_scale=(4.5, 10)),
    Measure("hdl", gettext_noop("HDL cholesterol"), Kind.NUMBER, Section.OFF_PAGE, ("hdl c",),
            units=_concentration(38.67, ("2085-9",), ("14646-4",)), possible=(4, 400), likely=(15, 130)),
    Measure("ldl", gettext_noop("LDL cholesterol"), Kind.NUMBER, Section.OFF_PAGE, ("ldl c",),
            units=_concentration(38.67, ("18262-6", "13457-7"), ("69419-0", "39469-2")),
            possible=(5, 1000), likely=(25, 330)),
    Measure("triglycerides", gettext_noop("Triglycerides"), Kind.NUMBER, Section.OFF_PAGE, ("tg", "trig"),
            units=_concentration(88.57, ("2571-8",), ("14927-8",)), possible=(10, 10000), likely=(25, 1500)),
    Measure("urea", gettext_noop("Urea"), Kind.NUMBER, Section.OFF_PAGE,
            units=_concentration(6.006, ("3091-6",), ("22664-7",)), possible=(2, 700), likely=(8, 200)),
    Measure("creatinine", gettext_noop("Creatinine"), Kind.NUMBER, Section.OFF_PAGE, ("cr", "creat"),
            units=(Unit(MG_DL, MG_DL, decimals=1, spellings=_MG_DL_SPELLINGS, loinc=("2160-0", "38483-4")),
                   Unit("µmol/L", "umol/L", 1 / 88.4, spellings=("umol",), loinc=("14682-9",))),
            possible=(0.05, 35), likely=(0.3, 12)),
    Measure("insulin", gettext_noop("Serum insulin"), Kind.NUMBER, Section.OFF_PAGE,
            units=(Unit("µIU/mL", "u[IU]/mL", spellings=("uiu/ml", "uu/ml", "miu/l", "mu/l")),),
            possible=(0.1, 2000), likely=(1, 500), loinc=("20448-7",)),
    Measure("skinfold", gettext_noop("Triceps skinfold"), Kind.NUMBER, Section.OFF_PAGE, ("skin thickness",),
            units=(Unit("mm", "mm"),), possible=(1, 100), likely=(3, 60), loinc=("8354-3",)),
)

_QUESTIONS = (
    _yes_no("thirst", gettext_noop("Unusual thirst"), Section.SYMPTOMS, "polydipsia", "excessive thirst"),
    _yes_no("polyuria", gettext_noop("Passing much urine"), Section.SYMPTOMS, "frequent urination"),
    _yes_no("weight_loss", gettext_noop("Unexplained weight loss"), Section.SYMPTOMS, "sudden weight loss"),
    _yes_no("ketoacidosis_signs", gettext_noop("Suspected ketoacidosis or type 1"), Section.DANGER_SIGNS, "dka"),
    _yes_no("foot_ulcer", gettext_noop("Infected foot ulcer"), Section.DANGER_SIGNS),
    _yes_no("chest_pain", gettext_noop("Chest pain"), Section.DANGER_SIGNS),
    _yes_no("stroke_signs", gettext_noop("Signs of stroke now"), Section.DANGER_SIGNS),
    _yes_no("vision_loss", gettext_noop("Recent loss of vision"), Section.DANGER_SIGNS),
    _yes_no("pressure_symptoms", gettext_noop("Severe headache, breathless or confused"), Section.DANGER_SIGNS),
    _yes_no("pregnant", gettext_noop("Pregnant now"), Section.HISTORY, "pregnancy", "currently pregnant",
            "preg", "pregnancy status"),
    _yes_no("known_diabetes", gettext_noop("Already diagnosed with diabetes"), Section.HISTORY,
            "known diabetic", "known dm", "diagnosed diabetes", "previously diagnosed diabetes",
            "on diabetes treatment"),
    _yes_no("family_diabetes", gettext_noop("Parent, sibling or child with diabetes"), Section.HISTORY,
            "family history", "family history of diabetes", "fh", "fhx", "family hx", "fh dm",
            "family history diabetes", "family history dm", "family hx dm", "family hx diabetes", "fhx dm",
            "family dm", "fhx diabetes", "fh diabetes", "fam hx", "fam hx dm", "fam history", "diabetes in family",
            "family h o dm", "family h o diabetes"),
    _yes_no("hypertension", gettext_noop("Diagnosed high blood pressure"), Section.HISTORY,
            "hypertensive", "htn", "high bp", "high blood pressure", "known hypertension", "known hypertensive",
            "known htn", "history hypertension", "hx htn", "hbp", "hpt"),
    _yes_no("physically_active", gettext_noop("Active for 30 minutes on most days"), Section.HISTORY,
            "physical activity", "phys activity"),
    _yes_no("past_gestational_diabetes", gettext_noop("Diabetes in a past pregnancy"), Section.HISTORY,
            "gdm", "past gdm", "previous gdm", "history gdm", "gestational diabetes", "history gestational diabetes"),
    _yes_no("family_diabetes_distant", gettext_noop("Other relative with diabetes"), Section.MORE_HISTORY),
    _yes_no("pressure_medication", gettext_noop("Ever on blood pressure medicine"), Section.MORE_HISTORY,
            "bp medication", "bp meds"),
    _yes_no("past_high_glucose", gettext_noop("High glucose ever found"), Section.MORE_HISTORY),
    _yes_no("daily_fruit_or_vegetables", gettext_noop("Fruit or vegetables every day"), Section.MORE_HISTORY),
    _yes_no("asian", gettext_noop("Asian ancestry"), Section.MORE_HISTORY),
    _yes_no("family_hypertension", gettext_noop("Family with high blood pressure"), Section.MORE_HISTORY,
            "family history hypertension", "family history htn", "fhx htn"),
    _yes_no("cardiovascular_disease", gettext_noop("Heart disease"), Section.MORE_HISTORY, "cvd"),
    _yes_no("stroke", gettext_noop("Past stroke"), Section.MORE_HISTORY, "cva"),
    Measure("smoker", gettext_noop("Smokes"), Kind.YES_NO, Section.MORE_HISTORY, ("smoking", "tobacco use"),
            loinc=("72166-2",)),
    Measure("pregnancies", gettext_noop("Pregnancies"), Kind.NUMBER, Section.OFF_PAGE, ("gravida", "gravidity"),
            units=(Unit("", "{#}"),), possible=(0, 35), likely=(0, 18), loinc=("11996-6",)),
)
# fmt: on

MEASURES = {measure.key: measure for measure in (*_PERSON, *_BODY, *_TESTS, *_QUESTIONS)}
# What registers hold in place of yes or no.
OTHER_ANSWERS = {
    "family_diabetes": dict.fromkeys(("mother", "father", "parent", "sister", "brother", "sibling"), True),
    "smoker": {"current": True, "smoker": True, "former": False, "ex": False, "ex-smoker": False, "non-smoker": False},
    "pregnant": {"pregnant": True, "not pregnant": False},
    "physically_active": {"active": True, "inactive": False, "sedentary": False},
}
GLUCOSE, HBA1C = MEASURES["glucose"], MEASURES["hba1c"]


def in_section(section: Section) -> list[Measure]:
    return [measure for measure in MEASURES.values() if measure.section == section]
